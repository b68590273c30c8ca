package server

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"sync/atomic"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
)

// snapshot is a version that requests share. Each releases it, and none closes it.
type snapshot struct {
	*reader.Snapshot
	version *untyped.Version
	// name is what the version parameter calls it: its number or, if it is staged, its write id.
	name    string
	header  []string // just name, shared by all replies
	users   atomic.Int64
	failure atomic.Pointer[readFailure]
	projections
}

// newSnapshot takes over a reader's snapshot. The caller is its first user.
func (t *table) newSnapshot(held *reader.Snapshot) *snapshot {
	s := &snapshot{Snapshot: held, version: (*untyped.Snapshot)(held).Version()}
	s.name = s.version.Manifest.Name()
	s.header = []string{s.name}
	s.users.Store(1)
	return s
}

// retain adds a user, unless the last one has gone.
func (s *snapshot) retain() bool {
	for {
		users := s.users.Load()
		if users == 0 || s.users.CompareAndSwap(users, users+1) {
			return users != 0
		}
	}
}

func (s *snapshot) release() {
	if s.users.Add(-1) == 0 {
		_ = s.Close() // it cannot fail
	}
}

// rereadRow returns all the columns of a row that the request has already found, so it counts as no other read.
func (s *snapshot) rereadRow(claim *tiers.Claim, key cell.Row) (row []any, _ error) {
	v := s.version
	err := v.Guarded(func() error {
		return v.FindRows(claim, []cell.Row{key}, func(_ int, found engine.Record) error {
			for _, column := range v.Schema.Columns {
				slot, err := v.Schema.Slot(column.Name)
				if err != nil {
					return err
				}
				if value := &found.Row[slot]; column.Type.Kind.Nested() && !value.Null {
					row = append(row, bind.Nested(value.Bytes))
				} else {
					row = append(row, cell.Value(value, &column.Type))
				}
			}
			shown := batch.VectorsOf(v.Schema.Columns)
			selection.AppendRow(shown, row)
			return tiers.CoverBuffer(claim, output.NewObject(v.Schema.Columns).MostBytes(shown, 0, pieceBytes))
		})
	})
	return row, err
}

// read answers a request from one version, which it names in the reply's header: "" is the one being served.
// As package reader does, it tries again if a mirror's copy was bad, or if the served version has been replaced
// and collected; but never once the reply has begun.
func (t *table) read(ctx context.Context, w http.ResponseWriter, version string, answer func(*snapshot) error) error {
	for refreshed := false; ; {
		err := t.readOnce(ctx, w, version, answer)
		if err == nil {
			return nil
		}
		switch _, begun := errors.AsType[cutShort](err); {
		case begun:
			return err
		case errors.Is(err, tiers.ErrMirror):
		case version == "" && !refreshed && errors.Is(err, fs.ErrNotExist) && t.current.Load() != nil:
			refreshed = true
			_ = t.refresh(ctx) // if it fails, an earlier one may still have replaced the version
		default:
			return err
		}
	}
}

func (t *table) readOnce(ctx context.Context, w http.ResponseWriter, version string, answer func(*snapshot) error) error {
	s, err := t.snapshot(ctx, version)
	if err != nil {
		return err
	}
	defer s.release()
	w.Header()[versionHeader] = s.header
	if err = answer(s); err != nil {
		t.noteFailedRead(ctx, s, err)
	}
	return err
}
