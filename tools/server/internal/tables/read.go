package tables

import (
	"context"
	"errors"
	"strings"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
)

// ReadFunc reads from one version, which the Call pins. As for table.Table's Read, it is called again after some failures.
type ReadFunc func(*table.Call, *Version) error

// Read lends a Call on a version: the one with a number, a write's id or "edition=NAME", or for "" the one being served.
func (t *Table) Read(ctx context.Context, name string, read ReadFunc) error {
	if edition, isEdition := strings.CutPrefix(name, catalog.EditionPrefix); isEdition {
		return t.readEdition(ctx, edition, read)
	}
	for {
		handle, err := t.handle()
		if err != nil {
			return err
		}
		began := false
		if name == "" {
			err = handle.Read(ctx, func(c *table.Call) error {
				began = true
				return t.readVersion(ctx, c, t.versionOf(handle, c.Version()), read)
			})
		} else {
			var v *Version
			v, err = t.find(ctx, name)
			if err != nil {
				return err
			}
			err = v.snapshot.Read(ctx, func(c *table.Call) error {
				began = true
				return t.readVersion(ctx, c, v, read)
			})
		}
		if began || !errors.Is(err, errs.ErrClosed) {
			return err
		}
		// The table or the version was closed just after it was looked up.
	}
}

func (t *Table) readVersion(ctx context.Context, c *table.Call, v *Version, read ReadFunc) error {
	err := read(c, v)
	if err != nil {
		t.noteFailedRead(ctx, v, err)
	}
	return err
}

// versionOf returns the Version for one that handle has pinned.
func (t *Table) versionOf(handle *table.Table, pinned *table.Version) *Version {
	if v := t.current.Load(); v != nil && v.Version == pinned {
		return v
	}
	t.follow(handle) // it has swapped, and has not said so yet
	if v := t.current.Load(); v != nil && v.Version == pinned {
		return v
	}
	return newVersion(pinned, nil) // it has swapped since the pin, or been closed
}
