package readtest_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type (
	edgeID  int64
	label   string
	blob    []byte
	moment  time.Time
	metres  float32
	enabled bool
)

type place struct {
	Name string
	Day  time.Time `cistern:"day,date"`
	Tags []string
}

type everyKey struct {
	Name []byte `cistern:"name"`
	ID   edgeID `cistern:"id"`
}

type everyField struct {
	Bool bool
	everyKey
	Int      int
	Int8     int8
	Int16    int16
	Int32    int32
	Int64    int64
	Uint     uint
	Uint8    uint8
	Uint16   uint16
	Uint32   uint32
	Uint64   uint64
	Float32  float32
	Float64  float64
	String   string
	Bytes    []byte
	Digest   [4]byte
	At       time.Time
	Day      time.Time `cistern:",date"`
	Wall     time.Time `cistern:",ntz"`
	Price    string    `cistern:"price,decimal(9,2)"`
	Vast     *string   `cistern:"vast,decimal(38,10),optional"`
	Label    label
	Blob     blob
	Moment   moment
	Metres   metres
	Enabled  enabled
	PBool    *bool
	PInt     *int
	PInt8    *int8
	PUint16  *uint16
	PUint64  *uint64
	PFloat32 *float32
	PFloat64 *float64
	PString  *string
	PTime    *time.Time
	PLabel   *label
	PBytes   *[]byte
	List     []int32
	Pair     [2]float64
	Sparse   []*string
	Days     []time.Time `cistern:",date"`
	Counts   map[string]int64
	Place    place
	PPlace   *place
	Places   map[int16][]place
	Skipped  func() `cistern:"-"`
}

func everyFieldRow(i int) everyField {
	at := time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC).AddDate(0, 0, i)
	row := everyField{
		everyKey: everyKey{fmt.Appendf(nil, "shared prefix %04d", i/3), edgeID(i)},
		At:       at.Add(time.Microsecond), Day: at, Wall: at.Add(time.Hour), Moment: moment(at), Price: "0.00", Place: place{Day: at},
	}
	here := (place{fmt.Sprint(i), at, []string{"", "b"}})
	switch i % 3 {
	case 1: // empty is not null
		row.Bytes, row.Blob, row.List, row.Counts, row.PString = []byte{}, blob{}, []int32{}, map[string]int64{}, new("")
	case 2:
		row.Bool, row.Int, row.Int8, row.Int16, row.Int32, row.Int64 = true, -i, math.MinInt8, math.MaxInt16, math.MinInt32, math.MinInt64
		row.Uint, row.Uint8, row.Uint16, row.Uint32, row.Uint64 = math.MaxUint, math.MaxUint8, math.MaxUint16, math.MaxUint32, math.MaxUint64
		row.Float32, row.Float64, row.String, row.Bytes, row.Digest = -1.5, math.MaxFloat64, "é\x00", []byte{byte(i)}, [4]byte{1, 2, 3, 4}
		row.Price, row.Vast = "-9999999.99", new("-9999999999999999999999999999.0000000001")
		row.Label, row.Blob, row.Metres, row.Enabled = "label", blob("blob"), 2.5, true
		row.PBool, row.PInt, row.PInt8, row.PUint16, row.PUint64 = new(false), &i, new(int8(i)), new(uint16(i)), new(uint64(i))
		row.PFloat32, row.PFloat64, row.PString, row.PTime = new(float32(i)), new(float64(i)), new(fmt.Sprint(i)), &at
		row.PLabel, row.PBytes = new(label("p")), new([]byte("p"))
		row.List, row.Pair, row.Sparse, row.Days = []int32{-1, int32(i)}, [2]float64{1, 2}, []*string{nil, new("x")}, []time.Time{at}
		row.Counts, row.Place, row.PPlace = map[string]int64{"a": 1, "": 2}, here, &here
		row.Places = map[int16][]place{-1: {here, here}, 2: nil}
	}
	return row
}

func writeEveryField(t *testing.T, compression schema.Compression) (store.Dir, []everyField) {
	rows := make([]everyField, 400)
	for i := range rows {
		rows[i] = everyFieldRow(i)
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"name", "id"}, Compression: compression}, rows...)
	return dir, rows
}

func TestEveryFieldTypeComesBackAndOutlivesTheTable(t *testing.T) {
	for _, compression := range []schema.Compression{schema.None, schema.Zstd} {
		dir, want := writeEveryField(t, compression)
		overEverySource(t, dir, func(t *testing.T, st store.Store) {
			table := tabletest.Open(t, st, nil)
			rows := tabletest.Bind[everyKey, everyField](t, table)
			var keys []everyKey
			var got []everyField
			for _, row := range want[:40] {
				one, _, err := rows.Get(t.Context(), row.everyKey)
				require.NoError(t, err)
				keys, got = append(keys, row.everyKey), append(got, one)
				found, err := rows.View(t.Context(), row.everyKey, func(lent *everyField) error {
					assert.Equal(t, row, *lent)
					return nil
				})
				require.NoError(t, err)
				require.True(t, found)
			}
			many, _, err := rows.GetMany(t.Context(), keys)
			require.NoError(t, err)
			scanned, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
			require.NoError(t, err)
			rest := want
			require.NoError(t, rows.ViewScan(t.Context(), func(lent *everyField) error {
				require.Equal(t, rest[0], *lent)
				rest = rest[1:]
				return nil
			}, reader.Query{}))
			assert.Empty(t, rest)

			require.NoError(t, table.Close())
			require.Empty(t, tabletest.Mappings(t, dir))
			assert.Equal(t, want[:40], got)
			assert.Equal(t, want[:40], many)
			assert.Equal(t, want, scanned)
		})
	}
}

func TestEveryFieldTypeComesBackFromMergedLayers(t *testing.T) {
	dir, want := writeEveryField(t, schema.None)
	for _, every := range []int{7, 2} {
		var rewritten []everyField
		for i := 0; i < len(want); i += every {
			row := everyFieldRow(i + every)
			row.everyKey = want[i].everyKey
			want[i] = row
			rewritten = append(rewritten, row)
		}
		tabletest.Write(t, dir, writer.Options{Key: []string{"name", "id"}, Append: true}, rewritten...)
	}
	backwards := slices.Clone(want)
	slices.Reverse(backwards)
	sparse := reader.Query{Where: []reader.Cond{{Column: "id", Op: "in", Value: []any{want[7].ID, want[9].ID, want[300].ID}}}}
	queries := []reader.Query{{}, {Reverse: true}, sparse}
	all := slices.Concat(want, backwards, []everyField{want[7], want[9], want[300]})
	overEverySource(t, dir, func(t *testing.T, st store.Store) {
		rows := tabletest.Bind[everyKey, everyField](t, tabletest.Open(t, st, nil))
		scanned, err := tabletest.Collect(rows.Scan(t.Context(), queries...))
		require.NoError(t, err)
		require.Equal(t, all, scanned)
		rest := all
		require.NoError(t, rows.ViewScan(t.Context(), func(lent *everyField) error {
			require.Equal(t, rest[0], *lent)
			rest = rest[1:]
			return nil
		}, queries...))
		assert.Empty(t, rest)
	})
}

func TestStructFieldsGiveTheColumnTypes(t *testing.T) {
	dir, _ := writeEveryField(t, schema.None)
	info := tabletest.Snapshot(t, tabletest.Open(t, dir, nil)).Info()
	var described []string
	for _, column := range info.Columns {
		described = append(described, fmt.Sprint(column.Name, " ", column.Type, " ", column.Nullable))
	}
	assert.Equal(t, []string{"Bool bool false", "name binary false", "id int64 false", "Int int64 false"}, described[:4])
	assert.Subset(t, described, []string{
		"Uint uint64 false", "Uint8 int16 false", "Uint16 int32 false", "Uint32 int64 false", "Bytes binary true",
		"Digest binary false", "At timestamp false", "Day date false", "Wall timestamp_ntz false", "Moment timestamp false",
		"price decimal(9,2) false", "vast decimal(38,10) true", "Days list<date not null> true", "Sparse list<string> true",
		"Counts map<string,int64 not null> true", "PPlace struct<Name:string not null,day:date not null,Tags:list<string not null>> true",
	})
	assert.Equal(t, []string{"name", "id"}, info.Key)
	assert.Equal(t, []string{"name"}, info.PartitionKey)
}

// readAs writes one value of a type, and reads it into a field of type T.
func readAs[T any](t *testing.T, columnType string, value any) (field T, _ error) {
	dir := tabletest.Dir(t)
	options := tabletest.ByID()
	options.Columns = tabletest.Columns(t, "id", "int64", "v", columnType)
	tabletest.Write(t, dir, options, []any{1, value})
	rows, err := reader.Bind[int, struct{ V T }](tabletest.Open(t, dir, nil))
	if err != nil {
		return field, fmt.Errorf("bind: %w", err)
	}
	row, found, err := rows.Get(t.Context(), 1)
	assert.Equal(t, err == nil, found)
	return row.V, err
}

func checkReads[T any](t *testing.T, columnType string, value any, want T) {
	t.Helper()
	got, err := readAs[T](t, columnType, value)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func checkRefuses[T any](t *testing.T, columnType string, value any, message string) {
	t.Helper()
	_, err := readAs[T](t, columnType, value)
	require.ErrorIs(t, err, reader.ErrInvalid)
	assert.ErrorContains(t, err, message)
}

func TestFieldsMayBeWiderThanTheirColumns(t *testing.T) {
	checkReads(t, "int8", -7, int64(-7))
	checkReads(t, "int16", -7, new(int32(-7)))
	checkReads(t, "int32", math.MinInt32, float64(math.MinInt32))
	checkReads(t, "float32", 1.5, 1.5)
	checkReads(t, "float32", 1.5, new(1.5))
	checkReads(t, "string", "a", []byte("a"))
	checkReads(t, "binary", []byte("a"), "a")
	checkReads[any](t, "int16", 7, int16(7))
	checkReads[any](t, "int16", nil, nil)
	checkReads(t, "list<int8>", []int{1, 2}, []int64{1, 2})
	checkReads(t, "map<string,int8>", map[string]int{"b": 1, "a": 2}, []schema.MapEntry{{Key: "a", Value: int8(2)}, {Key: "b", Value: int8(1)}})
	checkReads(t, "struct<a:int8,b:string>", map[string]any{"a": 1, "b": "x"}, struct{ B string }{"x"})
}

func TestFieldsThatWouldLoseAValueAreRefused(t *testing.T) {
	checkRefuses[int32](t, "int64", 1, `bind: column "v": a Go int32 cannot hold every value of type int64`)
	checkRefuses[int64](t, "uint64", 1, "bind: ")
	checkRefuses[uint64](t, "int64", 1, "bind: ")
	checkRefuses[float32](t, "float64", 1, "bind: ")
	checkRefuses[float64](t, "int64", 1, "bind: ")
	checkRefuses[string](t, "int64", 1, "bind: ")
	checkRefuses[int64](t, "timestamp", time.Now(), "bind: ")
	checkRefuses[[]int8](t, "list<int16>", []int{1}, "bind: ")
	checkRefuses[uint32](t, "int64", -1, "-1 does not fit a uint32")
	checkRefuses[uint8](t, "int16", 256, "256 does not fit a uint8")
	checkRefuses[[2]byte](t, "binary", "abc", "3 bytes do not fit")
	checkRefuses[[2]int8](t, "list<int8>", []int{1}, "1 elements do not fit")
	checkRefuses[int64](t, "int64", nil, `column "v": a null does not fit a int64: use a pointer`)
	checkRefuses[string](t, "string", nil, "a null does not fit")
	checkRefuses[uint8](t, "int8", nil, "a null does not fit")
	checkRefuses[[]int8](t, "list<int8>", []any{nil}, "a null does not fit")
}

func TestBindChecksNamesAndKeys(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(3, "a")...)
	table := tabletest.Open(t, dir, nil)
	for message, err := range map[string]error{
		`no column "Txet": the columns are id, text`: tabletest.BindError[int64, struct{ Txet string }](table),
		`no column "size"`:                           tabletest.BindError[int64, []any](table, "size"),
		"so none may be named":                       tabletest.BindError[int64, tabletest.Item](table, "id"),
		"not a *tabletest.Item":                      tabletest.BindError[int64, *tabletest.Item](table),
		"a string cannot hold the key column":        tabletest.BindError[string, tabletest.Item](table),
		"a float64 cannot hold the key column":       tabletest.BindError[float64, tabletest.Item](table),
		`no column "text": the columns are id`:       tabletest.BindError[tabletest.Item, tabletest.Item](table),
		"embed the struct itself":                    tabletest.BindError[int64, struct{ *tabletest.Item }](table),
	} {
		require.ErrorIs(t, err, reader.ErrInvalid, message)
		require.ErrorContains(t, err, message)
	}

	type sparse struct {
		Text  string
		Later int `cistern:"later,optional"`
	}
	row, _, err := tabletest.Bind[uint8, sparse](t, table).Get(t.Context(), 2)
	require.NoError(t, err)
	assert.Equal(t, sparse{Text: "a"}, row)
	named, _, err := tabletest.Bind[int, map[string]any](t, table, "TEXT").Get(t.Context(), 2)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"text": "a"}, named)
}

func TestAKeyPastItsColumnsRangeIsAbsent(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"ID"}, Partitioner: schema.Hash, Partitions: 3}, struct{ ID int8 }{1})
	rows := tabletest.Bind[int64, struct{}](t, tabletest.Open(t, dir, nil))
	_, found, err := rows.GetMany(t.Context(), []int64{1, 1 + 1<<8, 1 + 1<<32})
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false, false}, found)
}

func TestBadQueriesAreRefusedBeforeAnyRow(t *testing.T) {
	dir, _ := writeEveryField(t, schema.None)
	rows := tabletest.Bind[reader.Key, everyKey](t, tabletest.Open(t, dir, nil))
	where := func(column, op string, value any) reader.Query {
		return reader.Query{Where: []reader.Cond{{Column: column, Op: op, Value: value}}}
	}
	for message, query := range map[string]reader.Query{
		"give 3 values":               {Prefix: reader.Key{"a", 1}, To: reader.Key{2}},
		"the value is null":           {Prefix: reader.Key{nil}},
		"not a value of type binary":  {From: reader.Key{1}},
		`no column "Nope"`:            where("Nope", "=", 1),
		`"==" is not one of`:          where("Int", "==", 1),
		"null takes no value":         where("Int", "null", 1),
		"in takes a slice":            where("Int", "in", 1),
		"takes only null and notnull": where("List", "=", []int{1}),
		"1.5 does not fit":            where("Int", "<", 1.5),
	} {
		got, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}, query))
		require.ErrorIs(t, err, reader.ErrInvalid, message)
		require.ErrorContains(t, err, message)
		assert.Empty(t, got)
	}
	_, _, err := rows.Get(t.Context(), reader.Key{"a"})
	assert.ErrorContains(t, err, "1 values were given")
}

func TestAppendingToLentBytesLeavesTheTableAlone(t *testing.T) {
	dir, want := writeEveryField(t, schema.None)
	rows := tabletest.Bind[everyKey, everyField](t, tabletest.Open(t, dir, nil))
	require.NoError(t, rows.ViewScan(t.Context(), func(row *everyField) error {
		assert.True(t, bytes.HasSuffix(append(row.Bytes, '!'), []byte("!")))
		assert.True(t, bytes.HasSuffix(append(row.Name, '!'), []byte("!")))
		assert.Equal(t, want[row.ID].Name, row.Name)
		return nil
	}, reader.Query{}))
}

func TestViewAllocatesNothing(t *testing.T) {
	type scalars struct {
		everyKey
		Bool     bool
		Int8     int64
		Int32    float64
		Uint     uint
		Uint16   uint16
		Uint64   uint64
		Float32  float64
		Metres   metres
		Bytes    []byte
		String   []byte
		Digest   [4]byte
		At       time.Time
		Moment   moment
		PFloat32 *float32
		PTime    *time.Time
	}
	dir, written := writeEveryField(t, schema.None)
	rows := tabletest.Bind[everyKey, scalars](t, tabletest.Open(t, dir, nil))
	ctx, hits := t.Context(), 0
	absent := everyKey{written[2].Name, -1}
	allocations := testing.AllocsPerRun(100, func() {
		for _, key := range [...]everyKey{written[2].everyKey, absent} {
			if _, err := rows.View(ctx, key, func(*scalars) error { hits++; return nil }); err != nil {
				t.Error(err)
			}
		}
	})
	assert.Equal(t, 101, hits)
	if tabletest.AllocationsAreExact {
		assert.Zero(t, allocations)
	}
}
