// Package writer builds a table from rows in any order, and commits it atomically.
//
// Rows that come in key order go to their files as they come, unless the partitions are hashed or their count is given.
// At the first that does not, those are read back and sorted with the rest.
//
// Until Commit succeeds, readers see the table as it was, whatever happens to the writing process.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Writer makes one new version of a table, which replaces all its rows or, with Options.Append, adds to them.
// It is not safe for concurrent use, and must be closed. After any error it can no longer commit.
type Writer[R any] struct {
	store   store.Store
	options Options
	schema  *format.Schema
	encode  bind.Encoder[R] // nil if rows come as vectors
	builder *build.Builder
	// increment is nil unless Options.Incremental is set.
	increment *layers.Increment
	writeID   string
	// replayed is the version that New found, if that already has the stream's batch. Then there is no builder.
	replayed *schema.Commit

	// recoded has the slots whose nested values differ from the table's in what may be null. given has their own types.
	recoded []int
	given   *format.Schema

	row  cell.Row
	rows int64
	err  error
}

var errFinished = fmt.Errorf("writer is %w", ErrClosed)

// New begins a write. R is a struct, whose exported fields are the columns, or else map[string]any or []any,
// with Options.Columns. A field's tag gives its column's name and options: `cistern:"day,date"`.
//
// A rebuild conflicts with any commit that changes the rows between New and Commit, and an append only with a
// rebuild or a rollback.
func New[R any](ctx context.Context, st store.Store, options Options) (*Writer[R], error) {
	base, err := catalog.LoadBase(ctx, st)
	if err != nil {
		return nil, err
	}
	if err := options.checkMode(); err != nil {
		return nil, err
	}
	w := &Writer[R]{store: st, options: options}
	if base.HasBatch(options.batch()) { // a replay succeeds even if the columns have changed since
		found, err := base.Replay(ctx, st, options.batch())
		if err != nil {
			return nil, err
		}
		w.replayed = new(found.Commit())
		return w, nil
	}
	if err := cmp.Or(base.CheckExpected(options.Expect), base.CheckRoomFor(options.batch())); err != nil {
		return nil, err
	}
	switch {
	case base.Manifest.Version == 0:
		err = w.bind()
	case options.Append:
		err = w.inheritForAppend(ctx, base)
	default:
		err = w.inheritForRebuild(ctx, base)
	}
	if err != nil {
		return nil, err
	}
	config, err := w.options.config(w.schema)
	if err != nil {
		return nil, err
	}
	began, err := options.baseVersion(base.Manifest)
	if err != nil {
		return nil, err
	}
	w.writeID = format.NewWriteID(began)
	config.Header.WriteID = w.writeID
	if began > 0 {
		config.Header.TableID = base.TableID
	}
	if options.Incremental {
		if w.increment, config, err = w.work().BeginIncrement(ctx, base, config); err != nil {
			return nil, err
		}
	}
	w.builder = build.New(st, config)
	w.row = make(cell.Row, len(w.schema.Stored))
	return w, nil
}

func (w *Writer[R]) bind() (err error) {
	row := reflect.TypeFor[R]()
	w.schema, err = w.options.schema(row)
	if err == nil && row != reflect.TypeFor[*batch.Vectors]() {
		w.encode, err = bind.NewRowEncoder[R](w.schema)
	}
	return err
}

// baseVersion returns the version to put in the write's id: the current one or, if a conflicting commit has come since
// Options.Base, that base, so that publishing detects the conflict.
func (o *Options) baseVersion(current *format.Manifest) (int64, error) {
	conflicting := current.RowsVersion
	if o.Append {
		conflicting = current.ResetVersion
	}
	switch began := *cmp.Or(o.Base, &current.Version); {
	case began < 0 || began > current.Version:
		return 0, errs.Invalid("the base is version %d, but the table is at version %d", began, current.Version)
	case began >= conflicting:
		return current.Version, nil
	case began < current.Watermark:
		return 0, errs.Conflict("the rows have changed since version %d, which has expired as a base for writes", began)
	default:
		return began, nil
	}
}

// Commit sorts and writes the rows, and makes them the table's next version, durably.
//
// Once every row is written the write is staged, and anyone may publish it. A failure before then deletes its
// files, unless the store is out of reach. From then on Commit deletes none of them, and outlasts ctx by up to
// 30 seconds in order to finish. It returns the staged write with NoPublish or an error, except that with
// ErrCommitUnknown it returns the commit that may have landed. After any other error it has committed nothing.
//
// A stream's batch is never staged: unless it may have landed, its files are deleted. One that is a replay returns
// the current version, marked Unchanged. One that was skipped gives ErrBatchSkipped, here or from New.
func (w *Writer[R]) Commit(ctx context.Context) (schema.Commit, error) {
	if w.err != nil {
		return schema.Commit{}, w.err
	}
	w.err = errFinished
	if w.replayed != nil {
		return *w.replayed, nil
	}
	index, err := w.writeFiles(ctx)
	if duplicate, ok := errors.AsType[*build.Duplicate](err); ok {
		err = (*DuplicateKeyError)(duplicate)
	}
	if err != nil {
		return schema.Commit{}, w.explainMissing(ctx, err)
	}
	committed, err := w.publish(ctx, index)
	if committed.Manifest == nil {
		return schema.Commit{}, err
	}
	if err == nil && w.options.Append && committed.Version > 0 && !committed.Unchanged {
		w.compactAfter(ctx, committed)
	}
	return committed.Commit(), err
}

func (w *Writer[R]) writeFiles(ctx context.Context) (*format.RangeIndex, error) {
	if w.increment != nil {
		return w.increment.WriteFiles(ctx, w.builder)
	}
	return w.builder.WriteFiles(ctx)
}

// explainMissing turns the error for a file of the write into a conflict, if a collector has deleted that.
func (w *Writer[R]) explainMissing(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if current, loadErr := catalog.Current(ctx, w.store); loadErr == nil {
		return cmp.Or(current.CheckUnexpired(w.writeID), err)
	}
	return err
}

func (w *Writer[R]) work() layers.Work {
	return layers.Work{Store: w.store, Memory: w.options.Memory, TempDir: w.options.TempDir}
}

// publish returns the commit, or the write if it stays staged.
func (w *Writer[R]) publish(ctx context.Context, index *format.RangeIndex) (catalog.Version, error) {
	// Stopping now would leave files that can be neither deleted nor served, so go on for a while after ctx ends.
	ctx, cancel := catalog.Linger(ctx)
	defer cancel()
	staged, err := build.Stage(ctx, w.store, index)
	if w.increment != nil && errors.Is(err, store.ErrNotApplied) {
		w.increment.Discard(ctx)
	}
	if err != nil || w.options.NoPublish {
		return staged, err
	}
	published, err := w.work().Publish(ctx, staged, catalog.Waivers{Force: w.options.Force}, w.options.batch())
	switch {
	case index.Unpublishable:
		if published.Manifest == nil || published.Unchanged {
			build.Discard(ctx, w.store, index)
		}
		return published, err
	case err == nil || errors.Is(err, ErrCommitUnknown):
		return published, err
	case errors.Is(err, ErrConflict):
		return staged, err
	default:
		return staged, fmt.Errorf("%w; the write stays staged as %s", err, staged.WriteID)
	}
}

// Close frees the Writer's memory and temporary files, and drops the rows and their files unless Commit was tried.
func (w *Writer[R]) Close() error {
	w.err = errFinished
	if w.replayed == nil {
		w.builder.Close()
	}
	return nil
}
