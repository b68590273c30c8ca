package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/folders"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
	"github.com/cistern/cistern/writer/arrowio"
)

// write is a writer on a goroutine, to which Python pushes batches. Were it to pull them, a source would run on
// another thread than its own, out of reach of Ctrl-C, and its exceptions would become text.
type write struct {
	cancel context.CancelFunc
	// batches hands each one over. Only commitWrite sends nil, so no other way of ending can commit a part of the rows.
	batches  chan arrow.RecordBatch
	consumed chan struct{} // told when the writer is done with each
	progress atomic.Pointer[progress]

	ended  chan struct{}
	result writeResult // set before ended is closed, as is err
	err    error
}

type writeResult struct {
	Commit schema.Commit `json:"commit"`
	// MergeError is why the merge after an append failed. The append stands.
	MergeError *string `json:"merge_error"`
}

// close gives a write that is given up some time to delete its files, since the process may be about to exit.
func (w *write) close() {
	const mostCleanupTime = 3 * time.Second
	w.cancel()
	select {
	case <-w.ended:
	case <-time.After(mostCleanupTime):
	}
}

func beginWrite(ctx context.Context, r *request) error {
	handle := r.integer()
	url := r.text()
	var given writeOptions
	r.options(&given)
	if r.err != nil {
		return r.err
	}
	options, err := given.forWriter()
	if err != nil {
		return err
	}
	st, err := cistern.Store(ctx, url)
	if err != nil {
		return err
	}
	// A source may take long over its first batch, and a commit that lands meanwhile must conflict like any later one.
	base, err := catalog.LoadBase(ctx, st)
	if err != nil {
		return err
	}
	if options.Base == nil {
		options.Base = &base.Manifest.Version
	}
	if base.Manifest.Version == 0 && len(options.Key) == 0 {
		return errs.Invalid("there is no table in %s to take the key from: give key to make one", url)
	}
	w := &write{batches: make(chan arrow.RecordBatch), consumed: make(chan struct{}, 1), ended: make(chan struct{})}
	var running context.Context
	running, w.cancel = context.WithCancel(context.Background())
	go w.run(running, st, options)
	return register(ctx, handle, w)
}

func (w *write) run(ctx context.Context, st store.Store, options writer.Options) {
	defer close(w.ended)
	defer recoverInto(&w.err)
	options.OnCompact = func(_ schema.Commit, err error) { w.result.MergeError = messageOf(err) }
	options.OnProgress = func(done, total int64) {
		if p := w.progress.Load(); p != nil {
			p.set(done, total)
		}
	}
	source := &pushedBatches{ctx: ctx, batches: w.batches, consumed: w.consumed}
	defer source.Release()
	if w.err = source.awaitSchema(); w.err != nil {
		return
	}
	absent := folders.Absent(st)
	w.result.Commit, w.err = arrowio.Write(ctx, st, source, options)
	if errors.Is(w.err, writer.ErrCommitUnknown) {
		id := w.result.Commit.WriteID
		w.err = &unknownCommit{fmt.Errorf("write %s: %w", id, w.err), id}
	} else if w.err != nil {
		absent.RemoveEmpty()
	}
}

// addBatch returns only when the writer is done with the batch, since a source may fill the same memory again.
func addBatch(ctx context.Context, r *request) error {
	w := takeHandle[*write](&r.arguments)
	if r.batch == nil {
		r.fail(errs.Invalid("there is no batch to add"))
	}
	if r.err != nil {
		return r.err
	}
	select {
	case w.batches <- r.batch:
		r.batch = nil
	case <-w.ended:
	case <-ctx.Done():
	}
	return w.await(ctx, w.consumed)
}

// await returns at an event, or with the outcome if the write ends first.
func (w *write) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-w.ended:
		return w.err
	case <-ctx.Done():
		w.cancel()
		return ctx.Err()
	}
}

func commitWrite(ctx context.Context, r *request) error {
	w := takeHandle[*write](&r.arguments)
	if r.err != nil {
		return r.err
	}
	w.progress.Store(&r.progress)
	select {
	case w.batches <- nil:
	case <-w.ended:
	case <-ctx.Done():
	}
	if err := w.await(ctx, nil); err != nil {
		return err
	}
	return r.describe(w.result, nil)
}
