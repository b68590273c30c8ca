package bind

import (
	"fmt"
	"reflect"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/schema"
)

// items walks the values within a valid nested one. A setter keeps one, as cells that it made would go on the heap.
type items struct {
	fields []schema.Column
	rest   []byte
	field  int
	cell.Cell
}

// start returns how many values there are.
func (it *items) start(c *cell.Cell) (count int) {
	for it.rest, it.field = c.Bytes, 0; len(it.rest) > 0; it.next() {
		count++
	}
	it.rest = c.Bytes
	return count
}

// next lends the next value.
func (it *items) next() *cell.Cell {
	it.rest, _ = cell.Next(it.rest, &it.fields[it.field], &it.Cell)
	it.field++
	if it.field == len(it.fields) {
		it.field = 0
	}
	return &it.Cell
}

func newListSetter(goType reflect.Type, t *schema.Type) (setter, error) {
	setElement, err := newSetter(goType.Elem(), &t.Fields[0].Type)
	elements := &items{fields: t.Fields}
	return func(v reflect.Value, c *cell.Cell) (err error) {
		count := elements.start(c)
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(goType, count, count))
		}
		if v.Len() != count {
			return errs.Invalid("%d elements do not fit a %s", count, goType)
		}
		for i := 0; i < count && err == nil; i++ {
			err = setElement(v.Index(i), elements.next())
		}
		return err
	}, err
}

func newMapSetter(goType reflect.Type, t *schema.Type) (setter, error) {
	setKey, err := newSetter(goType.Key(), &t.Fields[0].Type)
	if err != nil {
		return nil, err
	}
	setValue, err := newSetter(goType.Elem(), &t.Fields[1].Type)
	parts := &items{fields: t.Fields}
	return func(v reflect.Value, c *cell.Cell) error {
		entries := parts.start(c) / 2
		v.Set(reflect.MakeMapWithSize(goType, entries))
		key := reflect.New(goType.Key()).Elem()
		value := reflect.New(goType.Elem()).Elem()
		for range entries {
			if err := setKey(key, parts.next()); err != nil {
				return err
			}
			if err := setValue(value, parts.next()); err != nil {
				return err
			}
			if !key.Comparable() {
				return errs.Invalid("the key %v cannot be that of a Go map", key)
			}
			v.SetMapIndex(key, value)
		}
		return nil
	}, err
}

// binding is a struct's field and the position of its column.
type binding struct {
	field
	at  int
	set setter
}

// bindFields finds the column of each of a struct's fields. An optional field may have none, and is left out.
func bindFields(goType reflect.Type, columns []schema.Column) (bindings []binding, err error) {
	fields, err := fieldsOf(goType)
	if err != nil {
		return nil, err
	}
	for _, f := range fields {
		b := binding{field: f}
		if b.at, err = schema.Find(columns, f.name); err != nil && f.optional {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", goType, err)
		}
		if b.set, err = newSetter(f.typ, &columns[b.at].Type); err != nil {
			return nil, inColumn(&columns[b.at], err)
		}
		bindings = append(bindings, b)
	}
	return bindings, nil
}

func newStructSetter(goType reflect.Type, t *schema.Type) (setter, error) {
	bindings, err := bindFields(goType, t.Fields)
	values := make([]cell.Cell, len(t.Fields))
	return func(v reflect.Value, c *cell.Cell) error {
		rest := c.Bytes
		for i := range values {
			rest, _ = cell.Next(rest, &t.Fields[i], &values[i])
		}
		v.SetZero()
		for _, b := range bindings {
			if err := b.set(v.FieldByIndex(b.index), &values[b.at]); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
		return nil
	}, err
}
