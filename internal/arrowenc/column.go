package arrowenc

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cistern/cistern/schema"
)

// column is the buffers of one Arrow array. Arrow's own builders check and count for each value, and cannot use their
// memory again.
type column struct {
	field    *schema.Column
	dataType arrow.DataType
	// nullUnderNull makes the value of a field null where its struct is, even if the field allows no null.
	nullUnderNull bool

	length int
	nulls  int
	// validity has a bit for each value up to the last null. data sets the rest.
	validity []byte
	// values has a bit or a fixed number of bytes for each value, or the bytes that offsets point into.
	values []byte
	// offsets is nil unless values differ in length. Those of a list or a map point into its children.
	offsets  []int32
	children []column
}

func newColumn(field *schema.Column, dataType arrow.DataType) column {
	c := column{field: field, dataType: dataType}
	switch field.Type.Kind {
	case schema.String, schema.Binary, schema.List, schema.Map:
		c.offsets = []int32{0}
	}
	if entries, ok := dataType.(*arrow.MapType); ok {
		dataType = entries.Elem()
	}
	if nested, ok := dataType.(arrow.NestedType); ok {
		for i, child := range nested.Fields() {
			c.children = append(c.children, newColumn(&field.Type.Fields[i], child.Type))
		}
	}
	return c
}

func (c *column) nullDecimalsUnderNulls() {
	c.nullUnderNull = c.field.Type.Kind == schema.Decimal
	for i := range c.children {
		c.children[i].nullDecimalsUnderNulls()
	}
}

func (c *column) reset() {
	c.length = 0
	c.nulls = 0
	c.validity = c.validity[:0]
	c.values = c.values[:0]
	c.offsets = c.offsets[:min(1, len(c.offsets))]
	for i := range c.children {
		c.children[i].reset()
	}
}

func (c *column) size() int {
	bytes := len(c.validity) + len(c.values) + 4*len(c.offsets)
	for i := range c.children {
		bytes += c.children[i].size()
	}
	return bytes
}

func (c *column) reserve(times float64) {
	c.values = slices.Grow(c.values, int(float64(len(c.values))*(times-1)))
	c.offsets = slices.Grow(c.offsets, int(float64(len(c.offsets))*(times-1)))
	for i := range c.children {
		c.children[i].reserve(times)
	}
}

// grow makes room for n more elements. It doubles a full slice, where append would copy a large one many times over.
func grow[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return slices.Grow(s, max(n, len(s)))
}

// extend lengthens a slice by n elements, which it returns for the caller to fill.
func extend[T any](s *[]T, n int) (added []T) {
	before := len(*s)
	*s = grow(*s, n)[:before+n]
	return (*s)[before:]
}

// markNull makes a value null. It must come after any that is so already.
func (c *column) markNull(at int) {
	c.coverValidity(at + 1)
	bitutil.ClearBit(c.validity, at)
	c.nulls++
}

func (c *column) coverValidity(length int) {
	for 8*len(c.validity) < length {
		c.validity = append(c.validity, 0xff)
	}
}

// data lends the buffers as an array.
func (c *column) data() arrow.ArrayData {
	buffers := make([]*memory.Buffer, 1, 3)
	if c.nulls > 0 {
		c.coverValidity(c.length)
		buffers[0] = memory.NewBufferBytes(c.validity)
	}
	if c.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(c.offsets)))
	}
	if len(c.children) == 0 {
		buffers = append(buffers, memory.NewBufferBytes(c.values))
	}
	var children []arrow.ArrayData
	for i := range c.children {
		children = append(children, c.children[i].data())
	}
	if entries, ok := c.dataType.(*arrow.MapType); ok {
		children = []arrow.ArrayData{array.NewData(entries.Elem(), c.children[0].length, []*memory.Buffer{nil}, children, 0, 0)}
	}
	return array.NewData(c.dataType, c.length, buffers, children, c.nulls, 0)
}
