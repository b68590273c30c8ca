package resp

import (
	"slices"
	"sync"

	vectors "github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/server/internal/request"
)

// maxPooledBytes is the largest buffer that is kept for another batch, outside any claim.
const maxPooledBytes = 2 << 20

// layout is how the rows of a schema become replies. A column is known by its place in the schema's Columns.
type layout struct {
	schema *format.Schema
	// value is the column that GET gives, or -1 if it gives the row as JSON.
	value  int
	object *output.Object
	fields *output.Fields
	byName map[string]int
	// labels has each column's name as a bulk string.
	labels []string
	// spare has Vectors by how many columns they have. Callers keep to a few sets of columns, so those usually fit.
	spare []sync.Pool
}

func newLayout(s *format.Schema) *layout {
	l := &layout{
		schema: s,
		value:  -1,
		object: output.NewObject(s.Columns),
		fields: output.NewFields(s.Columns),
		byName: map[string]int{},
		spare:  make([]sync.Pool, len(s.Columns)+1),
	}
	for i, column := range s.Columns {
		l.byName[column.Name] = i
		l.labels = append(l.labels, string(appendBulk(nil, column.Name)))
	}
	if rest := s.Stored[len(s.Key):]; len(rest) == 1 && request.IsBytes(&rest[0]) {
		l.value = l.byName[rest[0].Name]
	}
	return l
}

// rowBuffer is Vectors, with the slots that they are for.
type rowBuffer struct {
	*vectors.Vectors
	slots []int
}

// borrowRows must be followed by returnRows.
func (l *layout) borrowRows(slots []int) *rowBuffer {
	if rows, ok := l.spare[len(slots)].Get().(*rowBuffer); ok && slices.Equal(rows.slots, slots) {
		return rows
	}
	return &rowBuffer{vectors.NewVectors(l.schema, slots), slices.Clone(slots)}
}

func (l *layout) returnRows(rows *rowBuffer) {
	if rows.Capacity() <= maxPooledBytes {
		l.spare[len(rows.slots)].Put(rows)
	}
}
