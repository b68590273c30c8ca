package reads

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// projection is some of a version's columns, with their encoders. The version remembers it for later requests.
type projection struct {
	columns                []schema.Column
	object                 *output.Object
	objectWithInt64Strings func() *output.Object
	csv, exactCSV          func() *output.CSVRows
	// arrowWithFound is for a batch of keys, whose rows may be absent.
	arrow, arrowWithFound func() *arrowenc.Stream
	// vectors has *batch.Vectors of the columns.
	vectors sync.Pool
}

// The keys under which a version remembers a projection.
type (
	columnsParameter string
	columnsInBody    string
)

// project takes the columns from the query's parameter or from the body's list. With neither, it has all.
func project(v *tables.Version, parameter string, listed []string) (*projection, error) {
	if listed == nil {
		if p, ok := v.Recall(columnsParameter(parameter)).(*projection); ok {
			return p, nil
		}
		lines, err := csv.NewReader(strings.NewReader(parameter)).ReadAll()
		if err != nil || len(lines) != min(len(parameter), 1) {
			return nil, errs.Invalid(`columns: write A,B, with "double quotes" around a name that has a comma or a quote`)
		}
		return newProjection(v, columnsParameter(strings.Clone(parameter)), slices.Concat(lines...))
	}
	if parameter != "" || len(listed) == 0 {
		return nil, errs.Invalid("columns: name at least one, in either the query or the body")
	}
	var key []byte
	for _, name := range listed {
		key = strconv.AppendQuote(key, name)
	}
	if p, ok := v.Recall(columnsInBody(key)).(*projection); ok {
		return p, nil
	}
	return newProjection(v, columnsInBody(key), listed)
}

func newProjection(v *tables.Version, key any, names []string) (*projection, error) {
	s := v.Schema
	columns, err := selection.Columns(s.Columns, names)
	if err != nil {
		return nil, fmt.Errorf("columns: %w", err)
	}
	slots, err := selection.Slots(s, columns)
	if err != nil {
		return nil, err
	}
	p := &projection{
		columns:                columns,
		object:                 output.NewObject(columns),
		objectWithInt64Strings: sync.OnceValue(func() *output.Object { return output.NewObjectWithInt64Strings(columns) }),
		csv:                    sync.OnceValue(func() *output.CSVRows { return output.NewCSVRows(columns, false) }),
		exactCSV:               sync.OnceValue(func() *output.CSVRows { return output.NewCSVRows(columns, true) }),
		arrow:                  sync.OnceValue(func() *arrowenc.Stream { return arrowenc.NewSchema(columns).NewStream() }),
		arrowWithFound:         sync.OnceValue(func() *arrowenc.Stream { return arrowenc.NewSchemaWithFound(columns).NewStream() }),
	}
	p.vectors.New = func() any { return batch.NewVectors(s, slots) }
	v.Remember(key, p)
	return p, nil
}

func (p *projection) objectIn(s style) *output.Object {
	if s.int64Strings {
		return p.objectWithInt64Strings()
	}
	return p.object
}

// borrowVectors must be followed by returnVectors.
func (p *projection) borrowVectors() *batch.Vectors { return p.vectors.Get().(*batch.Vectors) }

func (p *projection) returnVectors(v *batch.Vectors) {
	if v.Capacity() <= maxPooledBytes {
		p.vectors.Put(v)
	}
}
