package bridge

import (
	"sync"
	"sync/atomic"

	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

const (
	mostProjections = 256 // of one table
	// The largest workspace that is kept for another call.
	mostKeptKeys  = 32 << 10
	mostKeptBytes = 4 << 20
)

// projection is some columns of one schema.
type projection struct {
	schema  *format.Schema
	slots   []int
	columns []schema.Column

	forGets, forScans func() *arrowenc.Stream
	workspaces        sync.Pool
	// lengths is what a matrix last learned of the lists.
	lengths atomic.Pointer[listLengths]
}

// workspace is the memory of one call.
type workspace struct {
	rows *batch.Vectors
	keys keyList
}

// projections keeps those that a table and its snapshots have been asked for, since Python names the columns in each call.
type projections struct {
	mu    sync.RWMutex
	known map[projectionKey]*projection
}

type projectionKey struct {
	schema *format.Schema
	names  string
}

// of takes the names as they are encoded in a request. Nil is every column.
func (p *projections) of(s *format.Schema, names []byte) (*projection, error) {
	p.mu.RLock()
	found := p.known[projectionKey{s, string(names)}]
	p.mu.RUnlock()
	if found != nil {
		return found, nil
	}
	made, err := newProjection(s, names)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil || len(p.known) == mostProjections {
		p.known = map[projectionKey]*projection{}
	}
	p.known[projectionKey{s, string(names)}] = made
	return made, nil
}

func newProjection(s *format.Schema, encoded []byte) (*projection, error) {
	a := arguments{rest: encoded}
	names := format.Names(s.Columns)
	if !msgp.IsNil(encoded) {
		names = a.texts()
	}
	if a.err != nil {
		return nil, errs.Invalid("columns must be a list of names")
	}
	slots, columns, err := s.Select(names)
	if err != nil {
		return nil, err
	}
	p := &projection{schema: s, slots: slots, columns: columns}
	p.forGets = sync.OnceValue(func() *arrowenc.Stream { return arrowenc.NewSchemaWithFound(p.columns).NewStream() })
	p.forScans = sync.OnceValue(func() *arrowenc.Stream { return arrowenc.NewSchema(p.columns).NewStream() })
	return p, nil
}

func (p *projection) takeWorkspace() *workspace {
	if work, ok := p.workspaces.Get().(*workspace); ok {
		return work
	}
	return &workspace{rows: batch.NewVectors(p.schema, p.slots)}
}

func (p *projection) putWorkspace(work *workspace) {
	if len(work.keys.rows) <= mostKeptKeys && work.rows.Size() <= mostKeptBytes {
		clear(work.keys.cells) // they borrow from the request
		p.workspaces.Put(work)
	}
}
