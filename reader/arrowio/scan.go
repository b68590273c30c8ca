package arrowio

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
)

// batchBytes is about the size of a scan's record batches.
const batchBytes = 1 << 20

// Scan reads the rows of each query in turn, each in key order or its reverse. reader.Query{} is every row; no query is
// no rows. It returns once it has the first batch or knows that there is none. The rest are read one ahead of the caller,
// from the same version, within ctx.
//
// Check Err after Next has returned false. Release the reader, which ends a scan that is under way and lets its
// version go. array.IterFromReader makes it an iterator.
func (r *Rows[K]) Scan(ctx context.Context, queries ...reader.Query) (array.RecordReader, error) {
	ctx, cancel := context.WithCancel(ctx)
	// This is a goroutine and not iter.Pull, which cannot be used across calls from C, as Arrow's C interface makes them.
	s := &scan{batches: make(chan arrow.RecordBatch), cancel: cancel}
	go func() {
		defer close(s.batches)
		defer cancel()
		s.err = r.source.Read(ctx, func(c *table.Call) error { return r.produce(ctx, c, queries, s) })
	}()
	// Until there is a batch, the read may start again in a version with other columns.
	first, ok := <-s.batches
	if !ok && s.err != nil {
		return nil, s.err
	}
	records := &recordReader{scan: s, first: first}
	records.owners.Store(1)
	runtime.AddCleanup(records, func(cancel context.CancelFunc) { cancel() }, cancel) // in case Release is forgotten
	return records, nil
}

// scan is what a reader shares with its goroutine.
type scan struct {
	schema  *arrow.Schema // set before any batch is sent
	batches chan arrow.RecordBatch
	err     error // set before batches is closed
	cancel  context.CancelFunc
}

func (r *Rows[K]) produce(ctx context.Context, c *table.Call, queries []reader.Query, s *scan) error {
	p, err := r.binding.project(c.Version().Schema)
	if err != nil {
		return err
	}
	compiled := make([]query.Query, len(queries))
	for i := range queries {
		if err := compiled[i].Compile(p.schema, (*query.Spec)(&queries[i])); err != nil {
			return err
		}
	}
	s.schema = p.forScans.Arrow()
	work := p.takeWorkspace()
	defer p.putWorkspace(work)
	return c.ScanVectors(ctx, compiled, work.rows, batchBytes, func(rows *batch.Vectors) error {
		if err := ctx.Err(); err != nil { // select would choose at random
			return err
		}
		select {
		case s.batches <- p.forScans.Record(rows):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// recordReader implements array.RecordReader.
type recordReader struct {
	scan           *scan
	owners         atomic.Int64
	first, current arrow.RecordBatch
	err            error
}

func (r *recordReader) Schema() *arrow.Schema          { return r.scan.schema }
func (r *recordReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *recordReader) Record() arrow.RecordBatch      { return r.current }
func (r *recordReader) Err() error                     { return r.err }
func (r *recordReader) Retain()                        { r.owners.Add(1) }

func (r *recordReader) Next() bool {
	r.current = r.first
	r.first = nil
	if r.current == nil {
		r.current = <-r.scan.batches
	}
	if r.current == nil {
		r.err = r.scan.err
	}
	return r.current != nil
}

func (r *recordReader) Release() {
	if r.owners.Add(-1) != 0 {
		return
	}
	r.scan.cancel()
	for range r.scan.batches { //nolint:revive // it is closed once the version is let go
	}
	r.first = nil
	r.current = nil
}
