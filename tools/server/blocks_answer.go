package server

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
)

const (
	// lookupsAtOnce overlap their waits for memory.
	lookupsAtOnce = 16
	// scanRun is how many rows a scan adds to the reply at a time.
	scanRun = 256
	// shortRuns is the most that a query may give before its scan counts as heavy.
	shortRuns      = 16
	maxPooledBytes = 1 << 20
)

// answerer copies rows from a table's blocks to a reply's, with no Go values between. It is pooled.
type answerer struct {
	body    []byte
	request wire.Request
	reply   blockReply
	// heavy has a scan counted as that.
	heavy escalation

	table    *table
	snapshot *snapshot

	schema *format.Schema // what layout is for
	layout *wire.Layout

	stripe  engine.Stripe
	tally   engine.Tally
	finder  engine.Finder
	lookups [lookupsAtOnce]engine.Lookup
	row     cell.Row
	scratch []byte
}

// isSmall goes by the body for the request, which parses to many times its size.
func (a *answerer) isSmall() bool {
	return len(a.body) <= wire.LightBodyBytes && cap(a.reply.block) <= maxPooledBytes
}

func (a *answerer) answer(ctx context.Context, t *table, s *snapshot, kind wire.Kind) error {
	v := s.version
	if kind == wire.Explain {
		return a.explain(ctx, s)
	}
	if a.schema != v.Schema || !slices.Equal(a.layout.Asked, a.request.Slots) {
		a.schema, a.layout = v.Schema, wire.NewLayout(v.Schema, a.request.Slots)
		a.row = make(cell.Row, len(a.layout.Schema.Stored))
		a.reply.setLayout(a.layout)
	}
	a.table, a.snapshot = t, s
	a.tally.Watch(v)
	defer a.forget(v)
	return v.Guarded(func() error {
		if kind == wire.Scan {
			return a.scan(ctx, v)
		}
		defer t.traffic.Start().Stop(len(a.request.Keys))
		return a.get(ctx, v)
	})
}

// forget lets go of the version, which a pooled answerer would otherwise keep in memory.
func (a *answerer) forget(v *engine.Version) {
	v.Report(a.stripe, &a.tally)
	a.tally.Watch(nil)
	a.table, a.snapshot = nil, nil
	for i := range min(len(a.request.Keys), lookupsAtOnce) {
		a.lookups[i].Trim()
		a.lookups[i].Forget()
	}
	clear(a.row)
}

// slotsFrom returns the columns that were asked for, from one of the version's on, as each of its layouts has them.
func (a *answerer) slotsFrom(dst [][]int, v *engine.Version, first int) [][]int {
	dst = slices.Grow(dst[:0], len(v.Layouts))[:len(v.Layouts)]
	for i, layout := range v.Layouts {
		dst[i] = dst[i][:0]
		for _, slot := range a.layout.Asked {
			if slot >= first && layout.Slots[slot] >= 0 {
				dst[i] = append(dst[i], layout.Slots[slot])
			}
		}
	}
	return dst
}

func (a *answerer) get(ctx context.Context, v *engine.Version) error {
	a.finder.Tally, a.finder.Slots = &a.tally, a.slotsFrom(a.finder.Slots, v, len(v.Schema.Key))
	keys, tags := a.request.Keys, a.request.Tags
	cold := 0 // those that must be fetched are moved to the front
	for start := 0; start < len(keys); start += lookupsAtOnce {
		lookups := a.lookups[:min(lookupsAtOnce, len(keys)-start)]
		for i := range lookups {
			lookups[i].Key = keys[start+i]
		}
		if err := a.finder.FindAll(ctx, v, lookups); err != nil {
			return err
		}
		for i := range lookups {
			if lookups[i].Cold {
				keys[cold], tags[cold], cold = keys[start+i], tags[start+i], cold+1
			} else if err := a.addFound(v, &lookups[i], tags[start+i]); err != nil {
				return err
			}
		}
	}
	if cold == 0 {
		return nil
	}
	var l engine.Lookup
	return a.finder.FindCold(ctx, v, keys[:cold], &l, func(i int) error { return a.addFound(v, &l, tags[i]) })
}

func (a *answerer) addFound(v *engine.Version, l *engine.Lookup, tag int) error {
	if l.Block == nil {
		return l.Intact()
	}
	defer l.Trim()
	return a.add(tag, l.Block, &v.Layouts[l.Layout], l.Row, 1, l.Intact)
}

// scan stays light for as long as its queries are direct and short, as those of one partition key mostly are.
// If it is refused after that, the client goes on from the rows that it has.
func (a *answerer) scan(ctx context.Context, v *engine.Version) error {
	defer a.heavy.end()
	if slices.ContainsFunc(a.request.Queries, func(q engine.Query) bool { return !q.IsDirect(v) }) {
		if err := a.heavy.begin(); err != nil {
			return err
		}
	}
	scanner := engine.Scanner{Slots: a.slotsFrom(nil, v, 0), Tally: &a.tally}
	scanner.Start(v, a.request.Queries)
	defer scanner.Stop()
	for waiting, runs := -1, 0; ; runs++ {
		if runs == shortRuns {
			if err := a.heavy.begin(); err != nil {
				return err
			}
		}
		block, from, rows, err := scanner.Next(ctx, scanRun)
		if rows == 0 {
			return err
		}
		if waiting != scanner.Waiting() {
			waiting, runs = scanner.Waiting(), 0
		}
		tag := a.request.Tags[len(a.request.Tags)-1-waiting]
		if err := a.add(tag, block, &v.Layouts[scanner.Layout()], from, rows, scanner.Intact); err != nil {
			return err
		}
	}
}

// add copies a run of rows. They stand only once intact has passed, so none is sent before that.
func (a *answerer) add(tag int, block format.Block, layout *engine.Layout, from, rows int, intact func() error) (err error) {
	if err := a.table.checkLive(a.snapshot); err != nil {
		return err
	}
	stands := false
	a.reply.lock()
	defer func() { a.reply.unlock(stands) }()
	a.row[0].Int = int64(tag)
	for row := from; row < from+rows; row++ {
		a.scratch = a.scratch[:0]
		for i, slot := range a.layout.Asked {
			if theirs := layout.Slots[slot]; theirs < 0 {
				a.row[1+i] = cell.Cell{Null: true}
			} else {
				a.scratch = block.Cell(theirs, row, &a.row[1+i], a.scratch)
			}
		}
		if err := a.reply.add(a.row, intact); err != nil {
			return err
		}
	}
	err = intact()
	stands = err == nil
	return err
}

func (a *answerer) explain(ctx context.Context, s *snapshot) error {
	key := make(reader.Key, len(s.version.Schema.Key))
	for i := range key {
		key[i] = cell.Value(&a.request.Keys[0][i], &s.version.Schema.Key[i].Type)
	}
	explanation, err := s.Explain(ctx, key)
	if err != nil {
		return err
	}
	payload, err := json.Marshal(explanation)
	if err == nil {
		a.reply.addFrame(wire.Explain, payload)
	}
	return err
}
