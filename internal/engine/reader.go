package engine

import (
	"context"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
)

// groupKeys are looked up together: enough to keep the memory system busy, and few enough to stay in cache.
const groupKeys = 32

// Reader finds rows in a version's files, for one goroutine. Using it again saves allocating. Package table's Backend
// documents its methods. It must not be copied once it is bound.
type Reader struct {
	version *Version
	tally   tally
	finder  finder
	// lookup is that of Find and Hint, and group has those of Get.
	lookup  Lookup
	group   lookups
	found   batch.Batch
	hints   hints
	scanner scanner
}

// lookups are the origin of a get's batch.
type lookups []Lookup

// Intact implements batch.Origin.
func (group *lookups) Intact() error {
	for i := range *group {
		if err := (*group)[i].Intact(); err != nil {
			return err
		}
	}
	return nil
}

// Bind moves to a version, and lets go of all that refers to the last. A watcher, if given, is told of the reads.
func (r *Reader) Bind(v *Version, watcher Watcher) {
	r.version = v
	r.tally.watch(v, watcher)
	r.lookup.forget()
	r.group = nil
	r.found.Release()
	r.hints = hints{}
	r.finder.tally = &r.tally
	r.scanner = scanner{tally: &r.tally}
}

// Select says which columns the caller will read, so that their cells can start loading early.
func (r *Reader) Select(slots []int) {
	layouts := r.version.Layouts
	all := slices.Grow(r.scanner.slots[:0], len(layouts))[:len(layouts)]
	values := slices.Grow(r.finder.slots[:0], len(layouts))[:len(layouts)]
	for i, layout := range layouts {
		all[i] = all[i][:0]
		values[i] = values[i][:0]
		for _, slot := range slots {
			stored := layout.Slots[slot]
			if stored >= 0 {
				all[i] = append(all[i], stored)
			}
			if stored >= len(layout.Schema.Key) {
				values[i] = append(values[i], stored)
			}
		}
	}
	r.scanner.slots = all
	r.finder.slots = values
	r.finder.guesser = format.RowGuesser{}
}

// Layouts returns the version's.
func (r *Reader) Layouts() []batch.Layout { return r.version.Layouts }

// Report adds the reads so far to the table's counters.
func (r *Reader) Report(stripe tiers.Stripe) { r.tally.report(r.version.source, stripe) }

// Find looks up one key. The result is lent until the Reader is next used.
func (r *Reader) Find(ctx context.Context, key cell.Row) (*Lookup, error) {
	r.lookup.Key = key
	return &r.lookup, r.finder.find(ctx, r.version, &r.lookup)
}

// Get gives the rows that are in memory a group at a time, and then the others as they arrive.
func (r *Reader) Get(ctx context.Context, keys []cell.Row, found func(*batch.Batch) error) error {
	r.found.Layouts = r.version.Layouts
	r.found.Origin = &r.group
	var cold []int
	for start := 0; start < len(keys); start += groupKeys {
		size := min(groupKeys, len(keys)-start)
		r.group = slices.Grow(r.group[:0], size)[:size]
		for i := range r.group {
			r.group[i].Key = keys[start+i]
		}
		if err := r.finder.findAll(ctx, r.version, r.group); err != nil {
			return err
		}
		for i := range r.group {
			if r.group[i].cold {
				cold = append(cold, start+i)
			}
		}
		if err := r.giveGroup(start, found); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if len(cold) == 0 {
		return nil
	}
	coldKeys := make([]cell.Row, len(cold))
	for i, at := range cold {
		coldKeys[i] = keys[at]
	}
	r.group = r.group[:1]
	return r.finder.findCold(ctx, r.version, coldKeys, &r.group[0], func(i int) error { return r.giveGroup(cold[i], found) })
}

// giveGroup gives out the rows of the group, whose first key has a position. A large block ends a batch, so that
// what is copied from one stays near the size of a block.
func (r *Reader) giveGroup(first int, found func(*batch.Batch) error) error {
	b := &r.found
	b.Reset()
	for i := range r.group {
		l := &r.group[i]
		if l.Block == nil {
			continue
		}
		b.AddFound(l.Block, l.Row, l.Layout, first+i)
		if l.isLarge() {
			err := r.give(found)
			b.Release()
			l.trim() // or a pooled Reader could hold a group of the largest rows, outside any budget
			if err != nil {
				return err
			}
		}
	}
	return r.give(found)
}

func (r *Reader) give(found func(*batch.Batch) error) (err error) {
	if r.found.Len() > 0 {
		err = found(&r.found)
	}
	if cut := r.group.Intact(); cut != nil { // for the absent keys too
		return cut
	}
	return err
}

// StartScan keeps the queries until StopScan.
func (r *Reader) StartScan(_ context.Context, queries []query.Query) {
	r.scanner.start(r.version, queries)
}

// Next gives the scan's next rows.
func (r *Reader) Next(ctx context.Context, limit int) (*batch.Batch, error) {
	return r.scanner.next(ctx, min(limit, r.version.maxBatchRows))
}

// StopScan ends any reading ahead.
func (r *Reader) StopScan() { r.scanner.stop() }

// Hint notes a key whose blocks are not in memory.
func (r *Reader) Hint(key cell.Row) {
	r.lookup.Key = key
	r.hints.add(r.version, &r.lookup)
}

// TakeHints hands over the loading of those blocks.
func (r *Reader) TakeHints() (count int, load func(context.Context) error) { return r.hints.take() }

// Warm brings some ranges through the tiers.
func (r *Reader) Warm(ctx context.Context, queries []query.Query, indexesOnly bool) error {
	return r.version.warm(ctx, queries, indexesOnly)
}
