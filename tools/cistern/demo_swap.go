package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	swapReaders    = 2
	readsAfterSwap = 5000 // by each
	swapBatchKeys  = 8    // the smallest city has that many roads
)

// swapTally counts what readers got while the table was replaced. A read is one batch of keys.
type swapTally struct {
	before, after, mixed, errors atomic.Int64
}

// swap builds and commits a second version while readers keep going.
func (d *demo) swap(ctx context.Context) error {
	var tally swapTally
	var started, readers sync.WaitGroup
	var done atomic.Bool
	for range swapReaders {
		started.Add(1)
		readers.Go(func() {
			d.readBatch(ctx, &tally)
			started.Done()
			for !done.Load() {
				d.readBatch(ctx, &tally)
			}
			for range readsAfterSwap {
				d.readBatch(ctx, &tally)
			}
		})
	}
	started.Wait()
	err := d.replace(ctx)
	done.Store(true)
	readers.Wait()
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	before := tally.before.Load()
	after := tally.after.Load()
	mixed := tally.mixed.Load()
	failed := tally.errors.Load()
	d.printf("")
	d.printf("Meanwhile %d readers made %s of %d keys: %s of version 1, %s of version 2, %s, %s.", swapReaders,
		count(before+after+mixed+failed, "read"), swapBatchKeys, humanize.Comma(before), humanize.Comma(after),
		count(failed, "error"), count(mixed, "mixed version"))
	if mixed+failed > 0 || after < swapReaders*readsAfterSwap {
		return &failure{error: errors.New("a read went wrong in the swap"), code: exitNegative}
	}
	return nil
}

func (d *demo) replace(ctx context.Context) error {
	began := time.Now()
	if _, err := d.write(ctx, d.city.slowedRoad); err != nil {
		return err
	}
	d.show("rebuild", time.Since(began), "version 2, with lower speed limits, under running reads")
	began = time.Now()
	if err := d.table.Refresh(ctx); err != nil {
		return err
	}
	d.show("swap", time.Since(began), "to open version 2, warm it and move the readers to it")
	return nil
}

// readBatch reads some roads in one call, and counts which version they were from. A wrong row is an error.
func (d *demo) readBatch(ctx context.Context, tally *swapTally) {
	keys := d.keys[rand.IntN(len(d.keys)-swapBatchKeys+1):][:swapBatchKeys]
	roads, _, err := d.roads.GetMany(ctx, keys)
	var before, after int
	for i, r := range roads {
		switch r {
		case d.city.road(keys[i]):
			before++
		case d.city.slowedRoad(keys[i]):
			after++
		}
	}
	switch {
	case err != nil || before+after < len(keys):
		tally.errors.Add(1)
	case after == 0:
		tally.before.Add(1)
	case before == 0:
		tally.after.Add(1)
	default:
		tally.mixed.Add(1)
	}
}
