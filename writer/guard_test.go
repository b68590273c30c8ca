package writer_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/conformance"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// speeds is a table of id and speed, and the count of reads of its data files.
type speeds struct {
	*tabletest.Spy
	t         *testing.T
	dir       store.Dir
	dataReads atomic.Int64
}

func newSpeeds(t *testing.T, dir store.Dir) *speeds {
	s := &speeds{t: t, dir: dir}
	s.Spy = &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if call.Method == "ReadAt" && strings.HasSuffix(call.Name, ".cst") {
			s.dataReads.Add(1)
		}
		return apply()
	}}
	return s
}

func (s *speeds) options() writer.Options {
	return writer.Options{Key: []string{"id"}, Columns: tabletest.Columns(s.t, "id", "int64", "speed", "int64"), Memory: 1 << 20}
}

func speedRows(from, to int, speed any) (rows [][]any) {
	for id := from; id < to; id++ {
		rows = append(rows, []any{id, speed})
	}
	return rows
}

func (s *speeds) append(from, to int, speed any) *speeds {
	options := s.options()
	options.Append, options.NoCompact = true, true
	tabletest.Write(s.t, s.dir, options, speedRows(from, to, speed)...)
	return s
}

func (s *speeds) delete(from, to int) {
	_, err := admin.Delete(s.t.Context(), s.dir, reader.Query{From: reader.Key{from}, To: reader.Key{to}})
	require.NoError(s.t, err)
}

// requireGuarded requires a rebuild to be refused for exactly some reasons, by the writer and by Publish; Diff to show
// them; and force to pass them.
func requireGuarded(t *testing.T, st store.Store, options writer.Options, rows [][]any, reasons ...string) {
	t.Helper()
	before := tabletest.Info(t, st).Version
	staged, err := tabletest.TryWrite(t.Context(), st, options, rows...)
	refused, ok := errors.AsType[*writer.RefusedError](err)
	require.True(t, ok, "%v", err)
	assert.True(t, refused.NeedsForce)
	require.ErrorContains(t, err, "refused: "+strings.Join(reasons, "; ")+"; that needs force")
	_, again := admin.Publish(t.Context(), st, staged.WriteID, nil)
	assert.Equal(t, err, again)
	d, err := admin.Diff(t.Context(), st, "", staged.WriteID)
	require.NoError(t, err)
	assert.Equal(t, reasons, d.NeedsForce)
	assert.Equal(t, before, tabletest.Info(t, st).Version)

	forced, err := admin.Publish(t.Context(), st, staged.WriteID, &admin.PublishOptions{Force: true})
	require.NoError(t, err)
	assert.Equal(t, before+1, forced.Version)
}

const emptiedSpeed = `it leaves column "speed" null in every row, and the table has values in it`

func TestGuardsJudgeTheRowsThatATableReallyHas(t *testing.T) {
	for name, c := range map[string]struct {
		table  func(*speeds)
		rows   [][]any
		reason string // none if the rebuild lands
		reads  bool
	}{
		"one layer, half kept": {table: func(s *speeds) { s.append(0, 100, 1) }, rows: speedRows(0, 50, 1)},
		"one layer, under half": {
			table: func(s *speeds) { s.append(0, 100, 1) }, rows: speedRows(0, 49, 1), reason: "it would leave 49 rows of 100",
		},
		"the first rows were deleted": {
			table:  func(s *speeds) { s.append(0, 10_000, 1).append(10_000, 20_000, 1).delete(0, 10_000) },
			reason: "it would leave 0 rows of 10000", reads: true,
		},
		"appends added rows": {
			table: func(s *speeds) { s.append(0, 100, 1).append(100, 200, 1).append(200, 300, 1) },
			rows:  speedRows(0, 149, 1), reason: "it would leave 149 rows of 300", reads: true,
		},
		"appends overwrote rows": {
			table: func(s *speeds) { s.append(0, 100, 1).append(0, 100, 2).append(0, 100, 3) }, rows: speedRows(0, 50, 1), reads: true,
		},
		"the upper bound decides": {table: func(s *speeds) { s.append(0, 100, 1).append(0, 100, 2) }, rows: speedRows(0, 100, 1)},
		"the lower bound decides": {
			table: func(s *speeds) { s.append(0, 100, 1).append(90, 110, 2) }, rows: speedRows(0, 49, 1), reason: "it would leave 49 rows of at least 100",
		},
		"every row was deleted": {table: func(s *speeds) { s.append(0, 100, 1).delete(0, 100) }, reads: true},

		"values are lost":   {table: func(s *speeds) { s.append(0, 100, 1) }, rows: speedRows(0, 100, nil), reason: emptiedSpeed},
		"one value is left": {table: func(s *speeds) { s.append(0, 100, 1) }, rows: append(speedRows(0, 99, nil), []any{99, 1})},
		"there were none":   {table: func(s *speeds) { s.append(0, 100, nil).append(0, 9, nil) }, rows: speedRows(0, 100, nil)},
		"an append had some": {
			table: func(s *speeds) { s.append(0, 100, nil).append(99, 100, 1) }, rows: speedRows(0, 100, nil), reason: emptiedSpeed,
		},
		"they were overwritten": {table: func(s *speeds) { s.append(0, 9, 1).append(0, 100, nil) }, rows: speedRows(0, 100, nil), reads: true},
		"they were deleted": {
			table: func(s *speeds) { s.append(0, 100, nil).append(0, 9, 1).delete(0, 9) }, rows: speedRows(0, 100, nil), reads: true,
		},
		"the last row keeps one": {
			table: func(s *speeds) { s.append(90, 100, 1).append(0, 99, nil) }, rows: speedRows(0, 100, nil), reason: emptiedSpeed, reads: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpeeds(t, tabletest.Dir(t))
			c.table(s)
			if c.reason == "" {
				tabletest.Write(t, s, s.options(), c.rows...)
			} else {
				requireGuarded(t, s, s.options(), c.rows, c.reason)
			}
			assert.Equal(t, c.reads, s.dataReads.Load() > 0, "whether rows were read")
		})
	}
}

func TestGuardsJudgeTheColumns(t *testing.T) {
	for name, c := range map[string]struct {
		columns []string
		row     []any
		reasons []string
	}{
		"added and reordered": {columns: []string{"name", "string", "speed", "int64", "id", "int64"}, row: []any{nil, 1, 0}},
		"dropped":             {[]string{"id", "int64"}, []any{0}, []string{`it drops column "speed"`}},
		"respelled":           {[]string{"id", "int64", "Speed", "int64"}, []any{0, 1}, []string{`it drops column "speed" (it has "Speed")`}},
		"text":                {[]string{"id", "int64", "speed", "string"}, []any{0, "1"}, []string{`it changes column "speed" from int64 to string`}},
		"all at once": {
			[]string{"id", "int32", "speed", "float64"},
			[]any{0, nil},
			[]string{"it changes the key from (id int64) to (id int32)", `it changes column "speed" from int64 to float64`, emptiedSpeed},
		},
	} {
		for _, layers := range []int{1, 3} {
			t.Run(name, func(t *testing.T) {
				s := newSpeeds(t, tabletest.Dir(t))
				for range layers {
					s.append(0, 2, 1)
				}
				options := writer.Options{Columns: tabletest.Columns(t, c.columns...)}
				if c.reasons == nil {
					tabletest.Write(t, s, options, c.row)
				} else {
					requireGuarded(t, s, options, [][]any{c.row}, c.reasons...)
				}
			})
		}
	}
}

func TestWhatIsNullableIsNoPartOfAType(t *testing.T) {
	dir := tabletest.Dir(t)
	for _, list := range []string{"list<int64 not null>", "list<int64>", "list<int64 not null>"} {
		columns := tabletest.Columns(t, "id", "int64", "stops", list)
		columns[1].Nullable = list == "list<int64>"
		tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, Columns: columns}, []any{1, []any{2}})
	}
	assert.EqualValues(t, 3, tabletest.Info(t, dir).Version)
}

// The golden tables were written before range indexes counted values.
func TestGuardsReadATableThatHasNoCounts(t *testing.T) {
	golden, err := fs.Sub(conformance.Data, "golden/go-encodings")
	require.NoError(t, err)
	dir := tabletest.Dir(t)
	require.NoError(t, os.CopyFS(string(dir), golden))
	require.Empty(t, tabletest.Inspect(t, dir).Index.ValueCounts)
	options := writer.Options{Columns: tabletest.Info(t, dir).Columns}
	few, err := schema.Find(options.Columns, "few")
	require.NoError(t, err)

	rows := tabletest.ReadAll[[]any](t, dir, "")
	for _, row := range rows {
		row[few] = nil
	}
	// Its column "none" is null in every row too, but always was.
	requireGuarded(t, dir, options, rows, `it leaves column "few" null in every row, and the table has values in it`)
}

func TestForceReplacesATableThatCannotBeRead(t *testing.T) {
	s := newSpeeds(t, tabletest.Dir(t)).append(0, 100, 1).append(0, 100, 1)
	require.NoError(t, os.Remove(tabletest.Path(t, s.dir, tabletest.Inspect(t, s.dir).Manifest.Layers[0].Path)))
	staged, err := tabletest.TryWrite(t.Context(), s, s.options(), speedRows(0, 60, 1)...)
	require.ErrorIs(t, err, reader.ErrCorrupt)
	require.ErrorContains(t, err, "a check that force skips")
	_, err = admin.Publish(t.Context(), s, staged.WriteID, &admin.PublishOptions{Force: true})
	require.NoError(t, err)
	assert.Len(t, tabletest.ReadAll[[]any](t, s, ""), 60)
}

func TestAPublisherCountsOnceBesideAStream(t *testing.T) {
	s := newSpeeds(t, tabletest.Dir(t)).append(0, 100, 1).append(0, 100, 2)
	options := s.options()
	options.NoPublish = true
	staged := tabletest.Write(t, s, options, speedRows(0, 60, 1)...)
	var readsAtSwaps []int64
	overtake := func() {
		readsAtSwaps = append(readsAtSwaps, s.dataReads.Load())
		s.append(0, 1, 3)
	}
	_, err := admin.Publish(t.Context(), tabletest.BeforeSwaps(s, overtake, overtake), staged.WriteID, &admin.PublishOptions{DiscardNewer: true})
	require.NoError(t, err)
	require.Positive(t, readsAtSwaps[0])
	assert.Equal(t, readsAtSwaps[0], s.dataReads.Load())
}
