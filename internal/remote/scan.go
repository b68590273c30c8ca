package remote

import (
	"context"
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
)

// scan sends each query to the server that has its start, in waves, and takes their replies in turn. If one fails,
// it asks again for what comes after the last key that it has given out.
type scan struct {
	*Client
	ctx     context.Context
	version *table.Version
	layout  *wire.Layout
	queries []query.Query
	route   route

	at int // the query whose rows come next
	// wave has the stream of each query from that one on, as far as they have been sent.
	wave    []*stream
	streams []*stream

	// given counts the rows that it has given out since this query was last sent, and last has the key of the last.
	given   int
	last    cell.Row
	scratch []byte
	batch   batch.Batch
}

// stream is one server's reply to its queries of a wave. A row's tag is its query's position.
type stream struct {
	*exchange
	sending sync.WaitGroup
	sendErr error
	block   format.Block
	row     int
	ended   bool
}

func (s *scan) next(limit int) (*batch.Batch, error) {
	for s.at < len(s.queries) {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		if len(s.wave) == 0 {
			s.sendWave()
		}
		reply := s.wave[0]
		err := reply.fill(s.layout, len(s.queries))
		if err == nil && !reply.ended && wire.Tag(reply.block, reply.row) < s.at {
			err = reply.failed(wire.ErrGarbled) // or it would hide the rows behind it
		}
		if err != nil {
			if err = s.resume(reply.server, err); err != nil {
				return nil, err
			}
			continue
		}
		from, rows := reply.take(s.at, limit)
		if rows == 0 {
			s.at++
			s.wave = s.wave[1:]
			s.given = 0
			continue
		}
		s.given += rows
		s.remember(reply.block, from+rows-1)
		s.route = route{all: s.servers}
		s.batch.Reset()
		s.batch.AddSpan(reply.block, from, rows, 0)
		s.batch.Query = s.at
		return &s.batch, nil
	}
	return nil, nil
}

func (s *scan) remember(block format.Block, row int) {
	s.last = s.last[:0]
	s.scratch = s.scratch[:0]
	for slot := range s.version.Schema.Key {
		var value cell.Cell
		block.Cell(s.layout.Slots[slot], row, &value, nil)
		s.scratch = append(s.scratch, value.Bytes...)
		value.Bytes = s.scratch[len(s.scratch)-len(value.Bytes):]
		s.last = append(s.last, value)
	}
}

func (s *scan) resume(failed *server, cause error) (err error) {
	s.stop()
	if s.given > 0 && !s.queries[s.at].Resume(s.version.Schema, s.given, s.last) {
		s.at++
	}
	s.given = 0
	s.route, err = s.route.after(s.ctx, failed, cause)
	return err
}

func (s *scan) sendWave() {
	s.stop()
	routes := router{servers: s.route.candidates(), version: s.version}
	replies := make([]*stream, len(routes.servers))
	payloads := make([][]byte, len(routes.servers))
	for at := s.at; at < len(s.queries); at++ {
		q := &s.queries[at]
		i := routes.ownerOf(q.Start)
		if replies[i] == nil {
			replies[i] = &stream{exchange: newExchange(s.ctx, routes.servers[i], s.version, patience)}
			payloads[i] = wire.AppendHead(nil, s.version.Manifest, s.layout.Asked)
		}
		before := len(payloads[i])
		// No value takes less than a byte, so this keeps within the limit on those too.
		payloads[i] = wire.AppendQuery(payloads[i], s.version.Schema, at, q)
		if len(payloads[i]) > requestBytes && len(s.wave) > 0 {
			payloads[i] = payloads[i][:before]
			break
		}
		s.wave = append(s.wave, replies[i])
		if len(s.wave) == wire.MaxQueries {
			break
		}
	}
	for i, reply := range replies {
		if reply != nil {
			s.streams = append(s.streams, reply)
			reply.sending.Go(func() { reply.sendErr = s.send(reply.exchange, "/scan", wire.AppendFrame(nil, wire.Scan, payloads[i])) })
		}
	}
}

// stop ends the wave's requests.
func (s *scan) stop() {
	for _, reply := range s.streams {
		reply.cancel(nil)
		reply.sending.Wait()
		reply.close()
	}
	s.wave = nil
	s.streams = nil
}

// fill makes sure that there is a next row, unless the reply has ended.
func (r *stream) fill(l *wire.Layout, tags int) (err error) {
	r.sending.Wait()
	if r.sendErr != nil || r.ended || r.block != nil && r.row < r.block.Rows() {
		return r.sendErr
	}
	r.block, err = r.nextBlock(l, tags)
	r.row = 0
	r.ended = r.block == nil
	return err
}

// take returns the next rows, if they are one query's.
func (r *stream) take(tag, limit int) (from, rows int) {
	for from = r.row; !r.ended && r.row < min(r.block.Rows(), from+limit) && wire.Tag(r.block, r.row) == tag; {
		r.row++
	}
	return from, r.row - from
}
