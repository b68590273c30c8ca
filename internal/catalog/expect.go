package catalog

import (
	"maps"
	"slices"

	"github.com/cistern/cistern/internal/errs"
)

// CheckExpected refuses a write that expects other metadata than v has.
func (v Version) CheckExpected(expected map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		const expects = "the metadata %q is expected to be %q, but "
		switch value, found := v.Metadata[name]; {
		case v.Version == 0:
			return errs.Conflict(expects+"there is no table", name, expected[name])
		case !found:
			return errs.Conflict(expects+"version %d has no such key", name, expected[name], v.Version)
		case value != expected[name]:
			return errs.Conflict(expects+"version %d has %q", name, expected[name], v.Version, value)
		}
	}
	return nil
}
