package tables

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
)

// editions has the number that each "edition=NAME" stands for. Any commit may change that, so it lasts until the next.
type editions struct {
	numbers   sync.Map
	resolving singleflight.Group
}

// errOtherEdition is a refusal, so that it does not count as a failed read.
var errOtherEdition = wire.Refuse(wire.Unavailable, "the served version has another edition")

// readEdition is Read for "edition=NAME". That is the served version if it has the edition, so that a caller who pins
// what one reply has named gets the same again, whether or not the table is pinned or stale.
func (t *Table) readEdition(ctx context.Context, edition string, read ReadFunc) error {
	err := t.Read(ctx, "", func(c *table.Call, v *Version) error {
		if edition == "" || v.Manifest.Edition() != edition {
			return errOtherEdition
		}
		return read(c, v)
	})
	if !errors.Is(err, errOtherEdition) {
		return err
	}
	number, err := t.openEdition(ctx, catalog.EditionPrefix+edition)
	if err != nil {
		return err
	}
	return t.Read(ctx, number, read)
}

// openEdition opens the version that a name stands for, and returns its number.
func (t *Table) openEdition(ctx context.Context, name string) (string, error) {
	known := t.editions.Load()
	if number, isKnown := known.numbers.Load(name); isKnown {
		_, err := t.find(ctx, number.(string))
		if !errors.Is(err, errs.ErrNoVersion) && !errors.Is(err, fs.ErrNotExist) { // if it has expired, a later one may do
			return number.(string), err
		}
	}
	// As for load, the caller waits even if the client has gone.
	number, err, _ := known.resolving.Do(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(t.life, openTimeout)
		defer cancel()
		version, err := catalog.Resolve(ctx, t.Store, name)
		if err != nil {
			return "", err
		}
		known.numbers.Store(name, version.Name())
		return version.Name(), nil
	})
	return number.(string), err
}
