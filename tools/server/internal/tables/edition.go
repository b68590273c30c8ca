package tables

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/store"
)

// editions has the number that each "edition=NAME" stands for. Any commit may change that, so it lasts until the next.
type editions struct {
	numbers   sync.Map
	resolving singleflight.Group
	// retained is set once a name has been asked for in vain.
	retained atomic.Pointer[retainedEditions]
}

// retainedEditions has all those of one commit's history, so it does not grow with what callers ask for.
type retainedEditions struct {
	commit format.Ref
	names  []string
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
	number, err := t.openEdition(ctx, edition)
	if err != nil {
		return err
	}
	return t.Read(ctx, number, read)
}

// openEdition opens the version that an edition's name stands for, and returns its number.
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
		version, err := known.resolve(ctx, t.Store, name)
		if err != nil {
			return "", err
		}
		known.numbers.Store(name, version.Name())
		return version.Name(), nil
	})
	return number.(string), err
}

// resolve reads the pointer even for an edition that was unknown, since another server may have seen it published.
func (e *editions) resolve(ctx context.Context, st store.Store, name string) (catalog.Version, error) {
	if err := format.CheckEdition(name); err != nil {
		return catalog.Version{}, err
	}
	if retained := e.retained.Load(); retained != nil && !slices.Contains(retained.names, name) {
		pointer, err := catalog.ReadPointer(ctx, st)
		if err != nil {
			return catalog.Version{}, err
		}
		if pointer.Ref == retained.commit {
			return catalog.Version{}, fmt.Errorf("%w: none that the table retains has the edition %s", errs.ErrNoVersion, name)
		}
	}
	return catalog.ReadCurrent(ctx, st, func(current catalog.Version) (catalog.Version, error) {
		history := &readOnce{Store: st}
		version, err := current.OfEdition(ctx, history, name)
		if errors.Is(err, errs.ErrNoVersion) {
			if names, err := current.Editions(ctx, history); err == nil {
				e.retained.Store(&retainedEditions{current.Ref, names})
			}
		}
		return version, err
	})
}

// readOnce keeps the manifests that one search has read, since it passes them more than once.
type readOnce struct {
	store.Store
	read sync.Map
}

func (s *readOnce) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	type span struct {
		name        string
		off, length int64
	}
	asked := span{name, off, int64(len(p))}
	if data, isKept := s.read.Load(asked); isKept {
		copy(p, data.([]byte))
		return nil
	}
	err := s.Store.ReadAt(ctx, name, p, off)
	if err == nil {
		s.read.Store(asked, slices.Clone(p))
	}
	return err
}
