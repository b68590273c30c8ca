package server

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
)

// maxProjections is how many spellings of the columns parameter a version remembers.
const maxProjections = 64

type anyRows = reader.Rows[reader.Key, bind.ShallowRow]

// projection reads some of a version's columns.
type projection struct {
	columns []schema.Column
	rows    *anyRows
	object  *output.Object
}

// projections spare each get the binding of its columns.
type projections struct {
	byParameter sync.Map
	remembered  atomic.Int32
}

// project takes the columns from the query's parameter or from the body's list. With neither, it has all.
func (t *table) project(s *snapshot, parameter string, listed []string) (*projection, error) {
	if listed != nil {
		if parameter != "" || len(listed) == 0 {
			return nil, errs.Invalid("columns: name at least one, in either the query or the body")
		}
		return t.newProjection(s, listed)
	}
	if p, ok := s.byParameter.Load(parameter); ok {
		return p.(*projection), nil
	}
	lines, err := csv.NewReader(strings.NewReader(parameter)).ReadAll()
	if err != nil || len(lines) != min(len(parameter), 1) {
		return nil, errs.Invalid(`columns: write A,B, with "double quotes" around a name that has a comma or a quote`)
	}
	p, err := t.newProjection(s, slices.Concat(lines...))
	if err == nil && (parameter == "" || s.remembered.Load() < maxProjections) {
		s.remembered.Add(1)
		s.byParameter.Store(strings.Clone(parameter), p)
	}
	return p, err
}

func (t *table) newProjection(s *snapshot, names []string) (*projection, error) {
	state := t.state.Load()
	if state.err != nil {
		return nil, state.err
	}
	columns, err := selection.Columns(s.version.Schema.Columns, names)
	if err != nil {
		return nil, fmt.Errorf("columns: %w", err)
	}
	return &projection{columns, state.rows.Select(format.Names(columns)...).At(s.Snapshot), output.NewObject(columns)}, nil
}
