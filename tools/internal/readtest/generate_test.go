package readtest_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// dice makes random schemas, rows, options and queries.
type dice struct{ *rand.Rand }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) keyType() schema.Type {
	if d.oneIn(3) {
		return schema.Type{Kind: oneOf(d, schema.String, schema.Binary)}
	}
	return schema.Type{Kind: schema.Kind(1 + d.IntN(int(schema.Binary)))}
}

func (d dice) anyType(depth int) schema.Type {
	last := schema.Map
	if depth == 2 {
		last = schema.Decimal
	}
	switch kind := schema.Kind(1 + d.IntN(int(last))); kind {
	case schema.Decimal:
		precision := oneOf(d, 1, 9, 18, 19, 38)
		return schema.DecimalOf(precision, d.IntN(precision+1))
	case schema.List:
		return schema.ListOf(d.anyType(depth+1), d.oneIn(2))
	case schema.Map:
		return schema.MapOf(d.anyType(depth+1), d.anyType(depth+1), d.oneIn(2))
	case schema.Struct:
		return schema.StructOf(d.columns(1+d.IntN(3), depth+1)...)
	default:
		return schema.Type{Kind: kind}
	}
}

func (d dice) columns(n, depth int) []schema.Column {
	columns := make([]schema.Column, n)
	for i := range columns {
		columns[i] = schema.Column{Name: fmt.Sprint("c", i), Type: d.anyType(depth), Nullable: d.oneIn(2)}
	}
	return columns
}

// A source gives a column's value in the i-th row. Each column draws one shape and keeps to it.
type source func(i int) any

func (d dice) integers() func(i int) int64 {
	base, step := oneOf[int64](d, 0, -100, 1<<40, math.MinInt64, math.MaxInt64-50), oneOf[int64](d, 1, 2, 1000, 1<<53)
	width, few := d.IntN(64), oneOf[int64](d, 1, 2, 5, 300)
	return oneOf(d,
		func(i int) int64 { return base + int64(i) },
		func(i int) int64 { return base + int64(i)*step },
		func(i int) int64 { return base + int64(i)/few*step },
		func(int) int64 { return base + d.Int64N(few)*step },
		func(int) int64 { return base + d.Int64N(1<<11)*step },
		func(int) int64 { return int64(d.Uint64()) >> width },
		func(int) int64 {
			return oneOf[int64](d, math.MinInt64, math.MinInt64+1, -1, 0, 1, math.MaxInt64-1, math.MaxInt64)
		},
	)
}

func (d dice) text(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[d.IntN(len(alphabet))]
	}
	return string(text)
}

func (d dice) strings() func(i int) string {
	prefix := strings.Repeat("p\x00", oneOf(d, 0, 0, 3, 150))
	return oneOf(d,
		func(i int) string { return fmt.Sprintf("%s%06d", prefix, i) },
		func(int) string { return prefix + d.text("\x00\x01\xff", d.IntN(7)) },
		func(int) string { return oneOf(d, "", "head", "heae", "hea\x00") + d.text("\x00ab", d.IntN(6)) },
		func(int) string { return oneOf(d, "", "\x00", "é", "\U0001F600", "\uffff", prefix) },
		func(int) string { return d.text("abcdefghijklmnopqrstuvwxyz", 8) },
		func(int) string { return d.text("xy", d.IntN(oneOf(d, 4, 4, 4, 40, 400))) },
	)
}

func (d dice) values(column schema.Column) source {
	next, nulls := d.nonNull(column.Type), oneOf(d, 1, 2, 2, 50, math.MaxInt32)
	return func(i int) any {
		if column.Nullable && d.oneIn(nulls) {
			return nil
		}
		return next(i)
	}
}

func (d dice) nonNull(t schema.Type) source {
	if t.Kind.Nested() {
		return d.nested(t)
	}
	integers, texts, special := d.integers(), d.strings(), d.oneIn(2)
	return func(i int) any {
		n := integers(i)
		switch t.Kind {
		case schema.String:
			return texts(i)
		case schema.Binary:
			return []byte(texts(i))
		case schema.Decimal:
			return d.decimal(t)
		case schema.Float32, schema.Float64:
			f := float64(n) / 8
			if special {
				f = oneOf(d, f, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1))
			}
			if t.Kind == schema.Float32 {
				return float32(f)
			}
			return f
		default:
			return fromInteger(n, t.Kind)
		}
	}
}

func fromInteger(n int64, kind schema.Kind) any {
	switch kind {
	case schema.Bool:
		return n&1 == 1
	case schema.Int8:
		return int8(n)
	case schema.Int16:
		return int16(n)
	case schema.Int32:
		return int32(n)
	case schema.Int64:
		return n
	case schema.Uint64:
		return uint64(n)
	case schema.Date:
		return time.Unix(int64(int32(n))*86400, 0).UTC()
	default:
		return time.UnixMicro(n).UTC()
	}
}

func (d dice) decimal(t schema.Type) string {
	digits := d.text(oneOf(d, "0123456789", "9", "0", "00000001"), t.Precision)
	text := strings.TrimLeft(digits[:t.Precision-t.Scale], "0")
	if text == "" {
		text = "0"
	}
	if t.Scale > 0 {
		text += "." + digits[t.Precision-t.Scale:]
	}
	if strings.Trim(digits, "0") != "" && d.oneIn(2) {
		return "-" + text
	}
	return text
}

func (d dice) nested(t schema.Type) source {
	var fields []source
	for _, field := range t.Fields {
		fields = append(fields, d.values(field))
	}
	return func(i int) any {
		switch t.Kind {
		case schema.List:
			list := make([]any, d.IntN(3))
			for at := range list {
				list[at] = fields[0](i)
			}
			return list
		case schema.Map:
			entries := make([]schema.MapEntry, d.IntN(3))
			for at := range entries {
				entries[at] = schema.MapEntry{Key: fields[0](i), Value: fields[1](i)}
			}
			return entries
		default:
			record := map[string]any{}
			for at, field := range t.Fields {
				record[field.Name] = fields[at](i)
			}
			return record
		}
	}
}

// workload is a random table: its model, and the rows and options that build it.
type workload struct {
	dice
	model
	sources []source
	input   [][]any
	options writer.Options
	// hot, if set, has the keys that most probes are of, and so most reads and changes.
	hot []reader.Key
}

func newWorkload(seed uint64) *workload {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	w := &workload{dice: d}
	keys := 1 + d.IntN(3)
	columns := d.columns(keys+d.IntN(5), 0)
	w.model = model{columns: columns, key: d.Perm(len(columns))[:keys]}
	for _, at := range w.key {
		columns[at].Type, columns[at].Nullable = d.keyType(), false
	}
	for _, column := range columns {
		w.sources = append(w.sources, d.values(column))
	}
	w.chooseOptions()
	w.input = make([][]any, oneOf(d, 0, 1, 2, 40, 300, 300, 300, 1200, 1200, 1200))
	for i := range w.input {
		for _, next := range w.sources {
			w.input[i] = append(w.input[i], next(i))
		}
	}
	w.load(w.input, w.options.OnDuplicate)
	if w.options.OnDuplicate == writer.Fail {
		w.input = slices.Clone(w.rows)
		if !d.oneIn(3) {
			d.Shuffle(len(w.input), func(i, j int) { w.input[i], w.input[j] = w.input[j], w.input[i] })
		}
	}
	return w
}

func (w *workload) chooseOptions() {
	d := w.dice
	w.options = writer.Options{
		Columns:     w.model.columns,
		Partitioner: oneOf(d, schema.Range, schema.Hash),
		Partitions:  oneOf(d, 0, 1, 2, 7, 40),
		BlockSize:   oneOf(d, 256, 256, 400, 1024, 0),
		FileSize:    oneOf[int64](d, 0, 0, 8000),
		Compression: oneOf(d, schema.None, schema.None, schema.Zstd),
		OnDuplicate: oneOf(d, writer.Fail, writer.KeepFirst, writer.KeepLast),
		Memory:      oneOf[int64](d, 1<<20, 8<<20),
	}
	for _, at := range w.key {
		w.options.Key = append(w.options.Key, w.model.columns[at].Name)
	}
	w.options.PartitionKey = w.options.Key[:1+d.IntN(len(w.key))]
	// rdd-hash refuses binary, and the invalid UTF-8 that some shapes of string hold.
	if w.model.columns[w.key[0]].Type.Kind < schema.String && d.oneIn(3) {
		w.options.Partitioner, w.options.PartitionKey = schema.RDDHash, nil
	}
}

// probe returns a key that is present, or one that differs from a present key in one column, and barely.
func (w *workload) probe() reader.Key {
	if len(w.hot) > 0 && !w.oneIn(4) {
		return slices.Clone(oneOf(w.dice, w.hot...))
	}
	key := make(reader.Key, len(w.key))
	for i, at := range w.key {
		key[i] = w.sources[at](w.IntN(1500))
	}
	if len(w.rows) == 0 || w.oneIn(8) {
		return key
	}
	key = w.keyOf(oneOf(w.dice, w.rows...))
	i := w.IntN(len(key))
	if w.oneIn(2) {
		key[i] = w.neighbour(key[i], w.model.columns[w.key[i]].Type.Kind)
	}
	return key
}

func (d dice) neighbour(value any, kind schema.Kind) any {
	delta := oneOf[int64](d, -1, 1)
	switch value := value.(type) {
	case bool:
		return !value
	case uint64:
		return value + uint64(delta)
	case time.Time:
		if kind == schema.Date {
			return fromInteger(value.Unix()/86400+delta, kind)
		}
		return fromInteger(value.UnixMicro()+delta, kind)
	case []byte:
		return []byte(d.neighbour(string(value), kind).(string))
	case string:
		cut := value[:max(0, len(value)-1)]
		return oneOf(d, value+"\x00", value+"\xff", cut, cut+"\x02", value[:len(value)/2], "\x00"+value)
	default:
		return fromInteger(reflect.ValueOf(value).Int()+delta, kind)
	}
}

func (w *workload) query() (q reader.Query) {
	key := w.probe()
	n := w.IntN(len(key) + 1)
	q.Prefix = key[:n]
	if n < len(key) && w.oneIn(2) {
		q.From = key[n : n+1+w.IntN(len(key)-n)]
	}
	if n < len(key) && w.oneIn(2) {
		q.To = oneOf(w.dice, key, w.probe(), w.probe())[n : n+1+w.IntN(len(key)-n)]
	}
	for range oneOf(w.dice, 0, 0, 1, 1, 2) {
		q.Where = append(q.Where, w.condition())
	}
	if w.oneIn(2) {
		q.From, q.After = nil, q.From
	}
	if w.oneIn(2) {
		q.To, q.Through = nil, q.To
	}
	q.Reverse = w.oneIn(2)
	q.Limit = oneOf(w.dice, 0, 0, 0, 1, 1+w.IntN(10), 1+w.IntN(1000))
	return q
}

func (w *workload) condition() reader.Cond {
	at := w.IntN(len(w.sources))
	column := w.model.columns[at]
	operand := func() any {
		if len(w.rows) > 0 {
			if value := oneOf(w.dice, w.rows...)[at]; value != nil && !w.oneIn(4) {
				return value
			}
		}
		return w.nonNull(column.Type)(0)
	}
	switch op := oneOf(w.dice, "=", "!=", "<", "<=", ">", ">=", "in", "null", "notnull"); {
	case column.Type.Kind.Nested() || strings.HasSuffix(op, "null"):
		return reader.Cond{Column: column.Name, Op: oneOf(w.dice, "null", "notnull")}
	case op == "in":
		return reader.Cond{Column: column.Name, Op: op, Value: []any{operand(), operand(), operand()}[:w.IntN(4)]}
	default:
		return reader.Cond{Column: column.Name, Op: op, Value: operand()}
	}
}

func (w *workload) projection() (names []string) {
	if w.oneIn(2) {
		return nil
	}
	for _, at := range w.Perm(len(w.sources))[:1+w.IntN(len(w.sources))] {
		names = append(names, w.model.columns[at].Name)
	}
	return names
}
