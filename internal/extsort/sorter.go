// Package extsort sorts rows that are held as columns, on every core and within a memory budget.
//
// The caller fills buffers. A worker sorts each into a run, which stays in memory while the budget lasts and
// otherwise goes to a temporary file. Any key range of all the runs can then be merged.
package extsort

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
)

const (
	// MinMemory is the smallest budget.
	MinMemory = 1 << 20
	// workerMemory is how much of the budget it takes to justify each worker's buffers.
	workerMemory = 32 << 20
	// With less than minColumnMemory to work in for each column, pages hold a row or two, and merges take only a few runs.
	minColumnMemory = 16 << 10
	// Buffers start small, to stay in the caches and keep every core busy. They grow with the input, to keep the runs few.
	firstBufferBytes   = 8 << 20
	largestBufferBytes = 64 << 20
	runsBeforeGrowth   = 64
	// The copies of the largest row that a merge and its output hold take as much as this many pages of that size.
	largestRowPages = 4
	// maxMergeBytes keeps a column of a merge's pool within what 32-bit offsets can reach.
	maxMergeBytes = 1 << 30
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
	// Columns has no rows, and shows which columns are strings.
	Columns cell.Columns
	// By has the positions of the columns to sort by. No two rows may be equal in all of them.
	By      []int
	Memory  int64
	TempDir string
	// Prepare, if set, may change the values of rows just before they are sorted. It runs on several goroutines at once.
	Prepare func(rows cell.Columns)
	// Postpone leaves all sorting to Finish, and so every call of Prepare.
	Postpone bool
}

// Sorter takes rows from one goroutine. Close frees its runs' memory, which is outside Go's heap.
type Sorter struct {
	Config
	maxBufferBytes int
	workers        int
	// idle holds the workers that have no job. Each owns a spare buffer.
	idle     chan *worker
	busy     sync.WaitGroup
	failure  atomic.Pointer[error]
	added    int64
	runs     []*run
	resident atomic.Int64 // bytes of the runs that are in memory
	spill    *spillFile
	joined   []*spillFile // the files of the last merge pass
}

// New returns an empty Sorter.
func New(config Config) *Sorter {
	workers := int(min(int64(runtime.GOMAXPROCS(0)), max(2, config.Memory/workerMemory)))
	s := &Sorter{Config: config, workers: workers, idle: make(chan *worker, workers), spill: &spillFile{dir: config.TempDir}}
	// One buffer is being filled, and each worker has one and its pages.
	s.maxBufferBytes = int(min(s.workingMemory()/int64(2*workers+1), largestBufferBytes))
	for range workers {
		s.idle <- newWorker(s)
	}
	return s
}

// workingMemory is what sorting takes on Go's heap, and then merging. Half of the budget holds runs, and the rest is
// left for garbage.
func (s *Sorter) workingMemory() int64 { return max(s.Memory/3, int64(len(s.Columns))*minColumnMemory) }

// keepInMemory claims room for a run, if there is any.
func (s *Sorter) keepInMemory(size int64) bool {
	if s.resident.Add(size) <= s.Memory/2 {
		return true
	}
	s.resident.Add(-size)
	return false
}

// BufferBytes returns the size that the next buffer should have, if its rows take about rowBytes each.
func (s *Sorter) BufferBytes(rowBytes int) int {
	withRoomToSort := min(max(s.added/runsBeforeGrowth, firstBufferBytes), int64(s.maxBufferBytes))
	return int(withRoomToSort * int64(rowBytes) / int64(rowBytes+sortBytesPerRow))
}

// pageBytes returns the size of the pages of a run. Small ones let a merge take more runs, and large ones are read faster.
func (s *Sorter) pageBytes(runBytes int) int {
	size := max(runBytes/1024, 16<<10, len(s.Columns)<<10)
	return min(size, s.maxBufferBytes/32)
}

// Add takes a buffer of rows, and returns an empty one in exchange.
func (s *Sorter) Add(ctx context.Context, rows cell.Columns) (cell.Columns, error) {
	if rows.Len() == 0 {
		return rows, nil
	}
	var w *worker
	select {
	case w = <-s.idle:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.added += int64(rows.Size())
	empty := w.buffer
	empty.Reset(s.maxBufferBytes)
	w.buffer = rows
	r := new(run)
	s.runs = append(s.runs, r)
	s.busy.Go(func() {
		if err := w.store(r, s.Postpone); err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
		s.idle <- w
	})
	return empty, s.err()
}

// Size returns the sum of the Size of the buffers so far.
func (s *Sorter) Size() int64 { return s.added }

func (s *Sorter) err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Finish ends the input and readies the runs for Merge.
func (s *Sorter) Finish(ctx context.Context) error {
	s.busy.Wait()
	err := s.err()
	if err == nil && s.Postpone {
		err = s.each(ctx, len(s.runs), func(_ context.Context, w *worker, i int) error { return w.resort(s.runs[i]) })
	}
	for range s.workers { // let go of their buffers
		<-s.idle
		s.idle <- newWorker(s)
	}
	for err == nil && len(s.runs) > 2 && s.mergesOf(pageMemory(s.runs)) < 2 {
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

// Merges returns how many merges may run at once within the budget. It is at most one more than the cores that it uses,
// to keep them busy while a merge waits for its output to be stored.
func (s *Sorter) Merges() int {
	largestRow := 0
	for _, r := range s.runs {
		largestRow = max(largestRow, r.largestRow)
	}
	return min(max(s.mergesOf(pageMemory(s.runs)+largestRowPages*largestRow), 1), s.workers+1)
}

// mergesOf returns how many merges the budget holds, if a page of each of their runs takes that much.
func (s *Sorter) mergesOf(pageMemory int) int {
	each := int64(mergePages) * int64(max(pageMemory, 1))
	if each > maxMergeBytes {
		return 0
	}
	return int(min(s.workingMemory()/each, math.MaxInt32))
}

// pageMemory returns the most that a page of each run takes.
func pageMemory(runs []*run) (total int) {
	for _, r := range runs {
		total += r.largest
	}
	return total
}

// mergePass joins runs, as many at a time as the budget has room for.
func (s *Sorter) mergePass(ctx context.Context) error {
	var groups [][]*run
	for rest := s.runs; len(rest) > 0; {
		n := min(2, len(rest))
		for used := pageMemory(rest[:n]); n < len(rest); n++ {
			used += rest[n].largest
			// Every worker gets a group, and there is room for all of them.
			if n*s.workers >= len(s.runs) || s.mergesOf(used) < s.workers {
				break
			}
		}
		groups = append(groups, rest[:n])
		rest = rest[n:]
	}
	files := make(chan *spillFile, s.workers)
	for range s.workers {
		files <- &spillFile{dir: s.TempDir}
	}
	joined := make([]*run, len(groups))
	err := s.each(ctx, len(groups), func(ctx context.Context, w *worker, i int) (err error) {
		file := <-files
		joined[i], err = w.join(ctx, groups[i], file)
		files <- file
		return err
	})
	s.freeRuns()
	for range s.workers {
		s.joined = append(s.joined, <-files)
	}
	if err == nil {
		s.runs = joined
	}
	return err
}

func (s *Sorter) freeRuns() {
	for _, r := range s.runs {
		r.free()
	}
	for _, file := range append(s.joined, s.spill) {
		file.close()
	}
	s.runs = nil
	s.joined = nil
}

// Close frees the memory and the temporary files. No Merger may be used after it.
func (s *Sorter) Close() {
	s.busy.Wait()
	s.freeRuns()
}
