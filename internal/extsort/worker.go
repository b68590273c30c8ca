package extsort

import (
	"cmp"
	"context"
	"slices"

	"github.com/cistern/cistern/internal/cell"
)

// pieceBytes of rows are put in order at a time, and are still in the core's cache when they become pages.
const pieceBytes = 512 << 10

// worker turns buffers into runs.
type worker struct {
	*Sorter
	buffer cell.Columns
	sort   radixSort
	piece  cell.Columns
	key    cell.Columns
	pages  []byte
}

func newWorker(s *Sorter) *worker {
	return &worker{Sorter: s, buffer: s.Columns.Empty(), piece: s.Columns.Empty(), key: s.Columns.Empty()}
}

// encode turns the buffer's rows into the pages of a run. It sorts them first unless that is postponed.
func (w *worker) encode(r *run, postponed bool) {
	size := w.buffer.Size()
	r.size = 0
	r.marks = nil
	r.markSpacing = int64(size / marksPerRun)
	w.pages = slices.Grow(w.pages[:0], size+size/64)
	if postponed {
		w.appendPages(r, w.buffer, size)
		return
	}
	if w.Prepare != nil {
		w.Prepare(w.buffer)
	}
	if w.buffer.Len() == 1 { // spare a huge row the copy
		w.appendPages(r, w.buffer, size)
		return
	}
	pieceRows := pieceBytes/(size/w.buffer.Len()) + 1
	for rows := range slices.Chunk(w.sort.sort(w.buffer, w.By), pieceRows) {
		w.piece.Reset(size)
		w.piece.Gather(w.buffer, rows)
		w.appendPages(r, w.piece, size)
	}
}

// appendPages adds rows to the pages of a run that has about runBytes in all.
func (w *worker) appendPages(r *run, rows cell.Columns, runBytes int) {
	size := w.pageBytes(runBytes)
	usual := max(size/(rows.Size()/rows.Len()), 1)
	for from := 0; from < rows.Len(); {
		to := min(from+usual, rows.Len())
		if rows.SizeOf(from, to) > size+size/4 {
			to = rows.EndWithin(from, size)
		}
		rowBytes := rows.SizeOf(from, to)
		record := r.addPage
		if to == from+1 && rowBytes > size && w.addKeyPage(r, rows, from) {
			record = r.addLargeRow
		}
		before := len(w.pages)
		w.pages = appendPage(w.pages, rows, from, to)
		record(len(w.pages)-before, rowBytes)
		from = to
	}
}

// addKeyPage adds a row's key page and reports true, unless that would not be far smaller than the row.
func (w *worker) addKeyPage(r *run, rows cell.Columns, row int) bool {
	w.key.Truncate(0)
	for at := range w.key {
		if slices.Contains(w.By, at) {
			w.key[at].AppendRange(&rows[at], row, row+1)
		} else {
			w.key[at].AppendZeros(1)
		}
	}
	if 2*w.key.Size() > rows.SizeOf(row, row+1) {
		return false
	}
	before := len(w.pages)
	w.pages = appendKeyPage(w.pages, w.key)
	r.addPage(len(w.pages)-before, w.key.Size())
	return true
}

// store puts the buffer's rows in a run: in memory while the budget lasts, and otherwise in the file.
func (w *worker) store(r *run, postponed bool) (err error) {
	w.encode(r, postponed)
	if w.keepInMemory(r.size) {
		if r.memory, err = allocate(len(w.pages)); err == nil {
			r.file = nil
			copy(r.memory, w.pages)
		}
		return err
	}
	if r.size > r.room {
		r.room = r.size
		if postponed { // so that it will most likely fit in the same place, once it is sorted
			r.room += int64(4*w.buffer.Len()) + r.size/32
		}
		r.file = w.spill
		r.offset = w.spill.reserve(r.room)
	}
	return r.write(w.pages, 0)
}

// resort takes back a run that was stored as it came, and sorts it.
func (w *worker) resort(r *run) error {
	w.buffer.Reset(w.maxBufferBytes)
	for pages := (pageReader{run: r}); !pages.done(); {
		page, err := pages.next(&w.pages)
		if err != nil {
			return err
		}
		if !isKeyPage(page) {
			readPage(w.buffer, page)
		}
	}
	w.resident.Add(-int64(len(r.memory)))
	r.free()
	return w.store(r, false)
}

// join merges runs into one, at the end of a file that no other worker writes to.
func (w *worker) join(ctx context.Context, runs []*run, file *spillFile) (*run, error) {
	m, err := w.merge(runs, nil, nil)
	if err != nil {
		return nil, err
	}
	joined := &run{file: file, offset: file.reserve(0)}
	for _, r := range runs {
		joined.markSpacing += r.size / marksPerRun
	}
	size := min(pieceBytes, w.maxBufferBytes)
	for more := true; more; {
		w.piece.Reset(size)
		if more, err = m.Fill(w.piece, size); err != nil {
			return nil, err
		}
		at := joined.size
		w.pages = w.pages[:0]
		w.appendPages(joined, w.piece, w.maxBufferBytes)
		file.reserve(joined.size - at)
		if err := cmp.Or(joined.write(w.pages, at), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return joined, nil
}
