// Package writer builds a table from rows in any order, and commits it atomically.
//
// Until Commit succeeds, readers see the table as it was, whatever happens to the writing process.
package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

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
	encode  bind.Encoder[R]
	builder *build.Builder
	// replayed is the version that New found, if that already has the stream's batch. Then there is no builder.
	replayed *schema.Commit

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
	if err := options.checkStream(); err != nil {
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
	config.Header.WriteID = format.NewWriteID(began)
	if began > 0 {
		config.Header.TableID = base.TableID
	}
	w.builder = build.New(st, config)
	w.row = make(cell.Row, len(w.schema.Stored))
	return w, nil
}

func (w *Writer[R]) bind() (err error) {
	if w.schema, err = w.options.schema(reflect.TypeFor[R]()); err == nil && reflect.TypeFor[R]() != reflect.TypeFor[*batch.Vectors]() {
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

// Add copies rows. A row that cannot be stored gives a *RowError.
func (w *Writer[R]) Add(ctx context.Context, rows ...R) error {
	if w.err == nil {
		w.err = ctx.Err()
	}
	if vectors, ok := any(rows).([]*batch.Vectors); ok && w.replayed == nil {
		return w.addVectors(ctx, vectors)
	}
	for i := 0; i < len(rows) && w.err == nil && w.replayed == nil; i++ {
		w.rows++
		err := w.encode(rows, i, w.row)
		if err == nil {
			err = w.checkRow()
		}
		if err == nil {
			w.err = w.builder.Add(ctx, w.row, false)
		} else if inColumn, ok := errors.AsType[*bind.ColumnError](err); ok {
			w.err = &RowError{w.rows, inColumn.Column, inColumn.Err}
		} else {
			w.err = &RowError{Row: w.rows, Err: err}
		}
	}
	return w.err
}

var (
	errNullKey = errs.Invalid("it is null or missing, and a key never is")
	errNull    = errs.Invalid("it is null or missing, and the column is not nullable")
	errNotUTF8 = errs.Invalid("it is not UTF-8, so the JVM would give it another rdd-hash")
)

func (w *Writer[R]) checkRow() error {
	keys := len(w.schema.Key)
	size := 0
	for slot := range w.row {
		c := &w.row[slot]
		column := &w.schema.Stored[slot]
		switch {
		case c.Null && slot < keys:
			return &bind.ColumnError{Column: column.Name, Err: errNullKey}
		case c.Null && !column.Nullable:
			return &bind.ColumnError{Column: column.Name, Err: errNull}
		case c.Null:
			*c = cell.Cell{Null: true}
		case cell.IsBytes(&column.Type):
			size += len(c.Bytes)
		default:
			size += 8
		}
		if slot == keys-1 && size > schema.MaxKeyBytes {
			return errs.Invalid("its key has %d bytes, past the limit of %d", size, schema.MaxKeyBytes)
		}
	}
	if size > schema.MaxRowBytes {
		return errs.Invalid("it has %d bytes, past the limit of %d MiB", size, schema.MaxRowBytes>>20)
	}
	first := &w.schema.Key[0]
	if w.options.Partitioner == schema.RDDHash && !utf8.Valid(w.row[0].Bytes) {
		return &bind.ColumnError{Column: first.Name, Err: errNotUTF8}
	}
	return nil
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
	index, err := w.builder.WriteFiles(ctx)
	if duplicate, ok := errors.AsType[*build.Duplicate](err); ok {
		err = (*DuplicateKeyError)(duplicate)
	}
	if err != nil {
		return schema.Commit{}, err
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

func (w *Writer[R]) work() layers.Work {
	return layers.Work{Store: w.store, Memory: w.options.Memory, TempDir: w.options.TempDir}
}

// publish returns the commit, or the write if it stays staged.
func (w *Writer[R]) publish(ctx context.Context, index *format.RangeIndex) (catalog.Version, error) {
	// Stopping now would leave files that can be neither deleted nor served, so go on for a while after ctx ends.
	ctx, cancel := catalog.Linger(ctx)
	defer cancel()
	staged, err := build.Stage(ctx, w.store, index)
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

// Close frees the Writer's memory and temporary files, and drops the rows unless Commit was tried.
func (w *Writer[R]) Close() error {
	w.err = errFinished
	if w.replayed == nil {
		w.builder.Close()
	}
	return nil
}
