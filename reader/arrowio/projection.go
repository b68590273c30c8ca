package arrowio

import (
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
)

// The largest workspace that is kept for another call.
const (
	mostKeptKeys  = 4096
	mostKeptBytes = 2 * batchBytes
)

// projection is a binding to one schema.
type projection[K any] struct {
	schema     *format.Schema
	slots      []int
	encodeKey  bind.Encoder[K]
	forGets    *arrowenc.Schema
	forScans   *arrowenc.Schema
	workspaces sync.Pool
}

// workspace is the memory of one call.
type workspace struct {
	rows  *batch.Vectors
	cells []cell.Cell
	keys  []cell.Row
}

func newProjection[K any](s *format.Schema, names []string) (*projection[K], error) {
	encodeKey, err := bind.NewKeyEncoder[K](s)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = format.Names(s.Columns)
	}
	slots, columns, err := s.Select(names)
	if err != nil {
		return nil, err
	}
	p := &projection[K]{schema: s, slots: slots, encodeKey: encodeKey}
	p.forGets = arrowenc.NewSchemaWithFound(columns)
	p.forScans = arrowenc.NewSchema(columns)
	return p, nil
}

func (p *projection[K]) takeWorkspace() *workspace {
	if work, ok := p.workspaces.Get().(*workspace); ok {
		return work
	}
	return &workspace{rows: batch.NewVectors(p.schema, p.slots)}
}

func (p *projection[K]) putWorkspace(work *workspace) {
	if len(work.keys) <= mostKeptKeys && work.rows.Size() <= mostKeptBytes {
		clear(work.cells) // they may borrow from the caller's keys
		p.workspaces.Put(work)
	}
}

func (p *projection[K]) encodeKeys(keys []K, work *workspace) ([]cell.Row, error) {
	width := len(p.schema.Key)
	work.cells = slices.Grow(work.cells[:0], width*len(keys))[:width*len(keys)]
	work.keys = slices.AppendSeq(work.keys[:0], slices.Chunk(cell.Row(work.cells), width))
	for i, encoded := range work.keys {
		if err := p.encodeKey(keys, i, encoded); err != nil {
			return nil, err
		}
	}
	return work.keys, nil
}
