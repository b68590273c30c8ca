package bridge

import (
	"cmp"
	"context"
	"errors"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
)

// A scan with less than this is answered at once, and holds nothing open.
const shortScanBytes = 256 << 10

// scan is queries that can be read many times, always from one version: DuckDB asks for the schema and then for the rows.
type scan struct {
	view       *view // of a snapshot that the scan owns
	projection *projection
	queries    []reader.Query
	limit      int // on all the rows, or -1
}

func (s *scan) close() { _ = s.view.snapshot.Close() }

var errLongScan = errors.New("the scan is too long to answer at once")

// planScan replies with an Arrow stream of all the rows, and then a byte of 1. Or it gives the handle a scan, and replies
// with a stream of none, and a 0.
func planScan(ctx context.Context, r *request) error {
	handle := r.integer()
	v := takeView(&r.arguments)
	names := r.raw()
	s := &scan{queries: r.queries(), limit: int(r.integer())}
	err := v.readColumns(ctx, r, names, func(ctx context.Context, in reading) error {
		stream := in.forScans()
		r.reply = stream.AppendStart(r.reply)
		start := len(r.reply)
		err := s.read(ctx, in.Call, in.rows, shortScanBytes, func(rows *batch.Vectors) error {
			if len(r.reply)-start+rows.Size() >= shortScanBytes {
				return errLongScan
			}
			r.reply = stream.AppendBatch(r.reply, rows)
			return nil
		})
		r.reply = append(r.reply, 1)
		return err
	})
	if !errors.Is(err, errLongScan) {
		return err
	}
	if err := s.hold(v, names); err != nil {
		return err
	}
	r.reply = append(s.projection.forScans().AppendStart(r.reply[:0]), 0)
	return register(ctx, handle, s)
}

// hold fixes the version, which may be a later one than the first attempt read.
func (s *scan) hold(v *view, names []byte) (err error) {
	var snapshot *table.Snapshot
	if v.snapshot != nil {
		snapshot, err = (*table.Snapshot)(v.snapshot).Clone()
	} else {
		snapshot, err = (*table.Table)(v.table).Snapshot()
	}
	if err != nil {
		return err
	}
	s.view = v.at((*reader.Snapshot)(snapshot))
	if s.projection, err = v.of(snapshot.Version().Schema, names); err != nil {
		s.close()
	}
	return err
}

func (s *scan) read(ctx context.Context, c *table.Call, rows *batch.Vectors, flushBytes int, emit func(*batch.Vectors) error) error {
	compiled := make([]query.Query, len(s.queries))
	for i := range compiled {
		if err := compiled[i].Compile(c.Version().Schema, (*query.Spec)(&s.queries[i])); err != nil {
			return err
		}
		if s.limit > 0 { // so that it bounds what is fetched
			compiled[i].Limit = min(cmp.Or(compiled[i].Limit, s.limit), s.limit)
		}
	}
	if s.limit < 0 {
		return c.ScanVectors(ctx, compiled, rows, flushBytes, emit)
	}
	return c.ScanFirstRows(ctx, compiled, s.limit, rows, flushBytes, emit)
}
