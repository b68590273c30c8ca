package extsort

import (
	"cmp"
	"context"
	"slices"

	"github.com/cistern/cistern/internal/raw"
)

const (
	writeBufferBytes = 256 << 10
	// prefetchAhead is how many records ahead of the copy to prefetch.
	prefetchAhead = 8
)

// worker turns buffers into runs.
type worker struct {
	buffer  buffer
	sort    radixSort
	pending []byte // records not yet written to the spill file
}

// store puts the buffer's records in a run, sorted if asked.
func (w *worker) store(r *run, sorted bool) (err error) {
	data := w.buffer.data
	if !sorted || !w.buffer.unsorted {
		r.marks = w.buffer.marks
		if r.file != nil {
			return r.file.writeAt(data, r.offset)
		}
		r.memory = data
		w.buffer = buffer{}
		return nil
	}
	r.marks = nil
	out := runWriter{run: r, pending: w.pending[:0]}
	if r.file == nil {
		if r.memory, err = allocate(len(data)); err != nil {
			return err
		}
	}
	entries := w.sort.order(&w.buffer)
	for i, e := range entries {
		if i+prefetchAhead < len(entries) {
			ahead := entries[i+prefetchAhead]
			raw.Prefetch(data, int(ahead.offset), int(ahead.offset+min(ahead.size, 256)))
		}
		if err := out.add(data[e.offset : e.offset+e.size]); err != nil {
			return err
		}
	}
	w.pending = out.pending
	return out.flush()
}

// resort takes back a run that was stored unsorted, changes its keys, and sorts it.
func (w *worker) resort(r *run, rekey func(key []byte)) error {
	if r.file == nil {
		w.buffer.free()
		w.buffer.data = r.memory
		r.memory = nil
	} else {
		if err := w.buffer.reserve(int(r.size)); err != nil {
			return err
		}
		w.buffer.data = w.buffer.data[:r.size]
		if err := r.file.readAt(w.buffer.data, r.offset); err != nil {
			return err
		}
	}
	for rest := w.buffer.data; len(rest) > 0; rest = rest[recordSize(rest):] {
		rekey(recordKey(rest))
		w.buffer.records++
	}
	w.buffer.unsorted = true
	return w.store(r, true)
}

// join merges runs into one.
func (w *worker) join(ctx context.Context, merged *run, runs []*run) error {
	m, err := newMerger(runs, nil, nil)
	if err != nil {
		return err
	}
	out := runWriter{run: merged, pending: w.pending[:0]}
	for m.Next() {
		if err := cmp.Or(out.add(m.record()), ctx.Err()); err != nil {
			return err
		}
	}
	w.pending = out.pending
	return cmp.Or(m.Err(), out.flush())
}

func (w *worker) free() {
	w.buffer.free()
	*w = worker{}
}

// runWriter fills a run with records in order.
type runWriter struct {
	run     *run
	written int64
	pending []byte
}

func (o *runWriter) add(record []byte) error {
	o.run.marks.addIfDue(o.written+int64(len(o.pending)), o.run.size)
	if o.run.file == nil {
		o.written += int64(copy(o.run.memory[o.written:], record))
		return nil
	}
	if len(o.pending)+len(record) > writeBufferBytes {
		if err := o.flush(); err != nil {
			return err
		}
		if len(record) > writeBufferBytes {
			return o.write(record)
		}
	}
	o.pending = append(slices.Grow(o.pending, writeBufferBytes-len(o.pending)), record...)
	return nil
}

func (o *runWriter) flush() error {
	pending := o.pending
	o.pending = pending[:0]
	if len(pending) == 0 {
		return nil
	}
	return o.write(pending)
}

func (o *runWriter) write(records []byte) error {
	err := o.run.file.writeAt(records, o.run.offset+o.written)
	o.written += int64(len(records))
	return err
}
