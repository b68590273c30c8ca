// Package extsort sorts records by key, stably, on every core and within a memory budget.
//
// Records fill a buffer. A worker sorts each full buffer into a run, which stays in memory while the
// budget lasts and otherwise goes to a temporary file. Any key range of all the runs can then be merged.
package extsort

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/errs"
)

const (
	// MinMemory is the smallest budget.
	MinMemory = 1 << 20
	// workerMemory is how much of the budget it takes to justify each worker's buffers.
	workerMemory = 32 << 20
	// Larger buffers leave the caches and sort more slowly.
	maxBufferBytes = 64 << 20
)

// CheckMemory refuses a budget below MinMemory.
func CheckMemory(budget int64) error {
	if budget < MinMemory {
		return errs.Invalid("a memory budget of %d bytes is below the least, %d MiB", budget, MinMemory>>20)
	}
	return nil
}

// Config sets up a Sorter.
type Config struct {
	Memory  int64
	TempDir string
	// Postpone leaves all sorting to Finish, which can then change the keys first.
	Postpone bool
}

// Sorter takes records from one goroutine. Close frees its memory, which is outside Go's heap.
type Sorter struct {
	Config
	bufferBytes int
	// idle holds the workers that have no job. Each owns a spare buffer.
	idle     chan *worker
	workers  []*worker
	busy     sync.WaitGroup
	failure  atomic.Pointer[error]
	filling  buffer
	runs     []*run
	resident int64 // bytes of the runs that stay in memory
	spill    *spillFile
}

// New returns an empty Sorter.
func New(config Config) *Sorter {
	workers := int(min(int64(runtime.GOMAXPROCS(0)), max(2, config.Memory/workerMemory)))
	s := &Sorter{
		Config:      config,
		bufferBytes: int(min(config.Memory/2/int64(2*workers+1), maxBufferBytes)),
		idle:        make(chan *worker, workers),
		spill:       &spillFile{dir: config.TempDir},
	}
	for range workers {
		w := new(worker)
		s.workers = append(s.workers, w)
		s.idle <- w
	}
	return s
}

// Merges returns how many merges may run at once within the budget. It is one more than the cores that it uses,
// to keep them busy while a merge waits for its output to be stored.
func (s *Sorter) Merges() int { return len(s.workers) + 1 }

// Add copies a record. Its key is shorter than 64 KiB.
func (s *Sorter) Add(ctx context.Context, key, value []byte) error {
	size := recordHeaderBytes + len(key) + len(value)
	if !s.filling.hasRoom(size) {
		if err := s.flush(ctx); err != nil {
			return err
		}
		if err := s.filling.reserve(max(size, s.bufferBytes)); err != nil {
			return err
		}
	}
	s.filling.add(key, value)
	return nil
}

// flush hands the buffer to a worker, and takes that worker's spare in exchange.
func (s *Sorter) flush(ctx context.Context) error {
	if s.filling.records == 0 {
		return nil
	}
	var w *worker
	select {
	case w = <-s.idle:
	case <-ctx.Done():
		return ctx.Err()
	}
	w.buffer, s.filling = s.filling, w.buffer
	r := &run{size: int64(len(w.buffer.data)), largest: w.buffer.largest}
	s.runs = append(s.runs, r)
	if s.resident+r.size <= s.Memory-s.workingMemory() {
		s.resident += r.size
	} else {
		r.file = s.spill
		r.offset = s.spill.reserve(r.size)
	}
	s.busy.Go(func() {
		if err := w.store(r, !s.Postpone); err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
		s.idle <- w
	})
	return s.err()
}

func (s *Sorter) err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Finish ends the input and readies the runs for Merge. With Postpone, rekey may first change each key in place.
func (s *Sorter) Finish(ctx context.Context, rekey func(key []byte)) error {
	err := s.flush(ctx)
	s.busy.Wait()
	s.filling.free()
	if err == nil {
		err = s.err()
	}
	if err == nil && s.Postpone {
		err = s.each(ctx, len(s.runs), func(_ context.Context, w *worker, i int) error { return w.resort(s.runs[i], rekey) })
	}
	for _, w := range s.workers {
		w.free()
	}
	for err == nil && len(s.runs) > 2 && readBuffers(s.runs) > s.mergeBudget() {
		err = s.mergePass(ctx)
	}
	return err
}

// each runs n jobs on the workers.
func (s *Sorter) each(ctx context.Context, n int, job func(context.Context, *worker, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		w := <-s.idle
		group.Go(func() error {
			defer func() { s.idle <- w }()
			if err := ctx.Err(); err != nil {
				return err
			}
			return job(ctx, w, i)
		})
	}
	return group.Wait()
}

// workingMemory is one buffer being filled, and for each worker a buffer and at most as much to sort it.
// The rest of the budget, at least half, holds runs.
func (s *Sorter) workingMemory() int64 { return int64(s.bufferBytes) * int64(2*len(s.workers)+1) }

// mergeBudget is the memory for one merge's read buffers. The merges share half of what sorting has freed, and the
// other half is left for their consumers.
func (s *Sorter) mergeBudget() int64 { return s.workingMemory() / 2 / int64(s.Merges()) }

func readBuffers(runs []*run) (total int64) {
	for _, r := range runs {
		total += int64(r.readBuffer())
	}
	return total
}

// mergePass joins neighbouring runs, as many at a time as the budget has read buffers for.
func (s *Sorter) mergePass(ctx context.Context) error {
	var groups [][]*run
	for rest := s.runs; len(rest) > 0; {
		n := min(2, len(rest))
		for used := readBuffers(rest[:n]); n < len(rest); n++ {
			used += int64(rest[n].readBuffer())
			if used > s.mergeBudget() {
				break
			}
		}
		groups = append(groups, rest[:n])
		rest = rest[n:]
	}
	file := &spillFile{dir: s.TempDir}
	merged := make([]*run, len(groups))
	for i, group := range groups {
		merged[i] = &run{file: file}
		for _, r := range group {
			merged[i].size += r.size
			merged[i].largest = max(merged[i].largest, r.largest)
		}
		merged[i].offset = file.reserve(merged[i].size)
	}
	err := s.each(ctx, len(groups), func(ctx context.Context, w *worker, i int) error { return w.join(ctx, merged[i], groups[i]) })
	s.freeRuns()
	s.runs = merged
	s.spill = file
	return err
}

func (s *Sorter) freeRuns() {
	for _, r := range s.runs {
		r.free()
	}
	s.runs = nil
	s.spill.close()
}

// Close frees the memory and the temporary file. No Merger may be used after it.
func (s *Sorter) Close() {
	s.busy.Wait()
	s.filling.free()
	for _, w := range s.workers {
		w.free()
	}
	s.freeRuns()
}
