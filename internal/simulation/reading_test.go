package simulation

import (
	"context"
	"errors"
	"strconv"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// reading is the operation of a process that must commit nothing.
const reading schema.Operation = 255

// read is the whole of a table, as one call gave it.
type read struct {
	version string // a number or a write's id, or "" if the reader was not told
	rows    []row
}

func planRead(w *world, p *process) operation {
	p.request = request{operation: reading}
	version := pick(w, "", "", strconv.FormatInt(w.recentVersion(), 10), w.anyWrite())
	return func(ctx context.Context) outcome {
		// Go's select picks at random between a cancellation and a result, which no seed could repeat.
		reads, err := readRepeatedly(context.WithoutCancel(ctx), p, version)
		return outcome{reads: reads, err: err}
	}
}

// readRepeatedly scans, gets and scans a snapshot, refreshing in between. It returns the reads that succeeded, and
// the errors of the others.
func readRepeatedly(ctx context.Context, st store.Store, version string) (reads []read, failures error) {
	table, err := reader.Open(ctx, st, &reader.Options{Version: version, Poll: -1, Cache: reader.NewCache(1 << 10)})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	bound, err := reader.Bind[int64, stored](table)
	if err != nil {
		return nil, err
	}
	note := func(rows []row, err error) {
		if err == nil {
			reads = append(reads, read{version, rows})
		}
		failures = errors.Join(failures, err, table.Refresh(ctx))
	}
	note(scanAll(ctx, bound))
	note(getAll(ctx, bound))

	snapshot, err := table.Snapshot()
	if err != nil {
		return reads, errors.Join(failures, err)
	}
	defer snapshot.Close()
	if number := snapshot.Info().Version; number > 0 {
		version = strconv.FormatInt(number, 10)
	}
	failures = errors.Join(failures, table.Refresh(ctx))
	note(scanAll(ctx, bound.At(snapshot)))
	return reads, failures
}

func scanAll(ctx context.Context, bound *reader.Rows[int64, stored]) (rows []row, _ error) {
	for s, err := range bound.Scan(ctx, reader.Query{}) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, s.row())
	}
	return rows, nil
}

func getAll(ctx context.Context, bound *reader.Rows[int64, stored]) (rows []row, _ error) {
	ids := make([]int64, keys+1)
	for i := range ids {
		ids[i] = int64(i)
	}
	got, found, err := bound.GetMany(ctx, ids)
	for i := range found {
		if found[i] {
			rows = append(rows, got[i].row())
		}
	}
	return rows, err
}

func scanCurrent(ctx context.Context, st store.Store) ([]row, error) {
	table, err := reader.Open(ctx, st, &reader.Options{Poll: -1, Cache: reader.NewCache(1 << 20)})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	bound, err := reader.Bind[int64, stored](table)
	if err != nil {
		return nil, err
	}
	return scanAll(ctx, bound)
}
