package format

import (
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// EditionKey is the metadata that names the run which made a version.
const EditionKey = "cistern.edition"

const maxEditionBytes = 256

// CheckEdition refuses a name that could not stand as it is in an HTTP header or on a command line.
func CheckEdition(name string) error {
	if name == "" || len(name) > maxEditionBytes || strings.ContainsFunc(name, func(r rune) bool { return r < '!' || r > '~' }) {
		return errs.Invalid("the edition %.100q is not 1 to %d printable ASCII characters with no space", name, maxEditionBytes)
	}
	return nil
}

// Edition returns the write's edition, or "" if it has none.
func (h *Header) Edition() string {
	name := h.Metadata[EditionKey]
	if name == "" || CheckEdition(name) != nil {
		return ""
	}
	return name
}
