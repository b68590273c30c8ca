package catalog

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Resolve reads the version with a number or with "edition=NAME", the write with an id, or for "" the current version.
func Resolve(ctx context.Context, st store.Store, name string) (Version, error) {
	if format.WriteBase(name) >= 0 {
		return LoadWrite(ctx, st, name)
	}
	if name == "" {
		return Current(ctx, st)
	}
	if edition, ok := strings.CutPrefix(name, EditionPrefix); ok {
		return ReadCurrent(ctx, st, func(current Version) (Version, error) { return current.OfEdition(ctx, st, edition) })
	}
	number, err := strconv.ParseInt(name, 10, 64)
	if err != nil {
		return Version{}, errs.Invalid("version %q is not a number, a write id or edition=NAME", name)
	}
	return ReadCurrent(ctx, st, func(current Version) (Version, error) { return current.Ancestor(ctx, st, number) })
}

// ResolveAsListed is Resolve for a name copied from a list of commits and staged writes. The id of a committed write
// gives the version that committed it, and the id of a staged write gives the write.
func ResolveAsListed(ctx context.Context, st store.Store, name string) (Version, error) {
	if format.WriteBase(name) < 0 {
		return Resolve(ctx, st, name)
	}
	committed, err := committedAs(ctx, st, name)
	if err != nil || committed.Manifest != nil {
		return committed, err
	}
	write, err := LoadWrite(ctx, st, name)
	if err != nil {
		return Version{}, err
	}
	if write.Unpublishable {
		return Version{}, fmt.Errorf("%w: the %s %s is neither staged nor a retained commit", errs.ErrNoVersion, write.Operation, name)
	}
	return write, CheckKept(ctx, st, write)
}

// committedAs returns the retained commit that has a write id, or else no manifest. Most writes commit soon after they
// begin, so it searches forward from there, in growing steps.
func committedAs(ctx context.Context, st store.Store, writeID string) (Version, error) {
	committed, err := ReadCurrent(ctx, st, func(current Version) (Version, error) {
		after := max(format.WriteBase(writeID), current.Oldest-1)
		for span := int64(8); after < current.Version; span *= 4 {
			versions, err := current.between(ctx, st, after, min(after+span, current.Version))
			if err != nil {
				return Version{}, err
			}
			for _, version := range versions {
				if version.WriteID == writeID {
					return version, nil
				}
			}
			after += span
		}
		return Version{}, nil
	})
	if errors.Is(err, errs.ErrNoTable) {
		return Version{}, nil
	}
	return committed, err
}
