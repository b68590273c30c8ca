package writer_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// nextInput changes some of modelInput's rows, in stretches or here and there, and may repeat some keys.
func nextInput(r *rand.Rand, options writer.Options, table [][]any) (rows [][]any) {
	values := options.Columns[:len(options.Columns)-3]
	oneIn := []int{2, 10, 50, 50, 1000, 1 << 30}[r.IntN(6)]
	stretch := []int{1, 1, 200}[r.IntN(3)]
	var action int
	for i, row := range table {
		if i%stretch == 0 {
			action = r.IntN(4 * oneIn)
		}
		other := slices.Clone(row)
		column := r.IntN(len(values))
		other[column] = tabletest.RandomRow(r, values)[column]
		switch {
		case action == 0:
		case action == 1:
			rows = append(rows, other)
		case action == 2:
			other[len(other)-1] = r.Int64()
			rows = append(rows, row, other)
		case action == 3 && (options.OnDuplicate != writer.Fail || oneIn == 1000):
			rows = append(rows, row, other, row)
		default:
			rows = append(rows, row)
		}
	}
	if r.IntN(2) == 0 {
		r.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return rows
}

func modelIncrement(before, after [][]any) (found schema.Increment) {
	keyOf := func(row []any) string { return fmt.Sprintf("%#v", row[len(row)-2:]) }
	byKey := func(rows [][]any) map[string][]any {
		keyed := map[string][]any{}
		for _, row := range rows {
			keyed[keyOf(row)] = row
		}
		return keyed
	}
	old := byKey(before)
	for key, row := range byKey(after) {
		switch {
		case old[key] == nil:
			found.Added++
		case tabletest.Same(old[key], row):
			found.Unchanged++
		default:
			found.Changed++
		}
	}
	found.Removed = int64(len(before)) - found.Changed - found.Unchanged
	found.Compared = true
	return found
}

func TestIncrementalRebuildsAgreeWithAModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	outcomes := map[string]bool{}
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 18))
			runtime.GOMAXPROCS([]int{1, 2, 16}[r.IntN(3)])
			options, rows := modelInput(t, r)
			rows = slices.DeleteFunc(rows, func(row []any) bool { return slices.Contains(row[len(row)-2:], nil) })
			table, _ := modelResult(writer.Options{Columns: options.Columns, OnDuplicate: writer.KeepLast}, rows)
			options.Incremental = true
			options.Force = true
			options.Partitioner = []schema.Partitioner{schema.Range, schema.Hash}[seed%2]
			options.Partitions = []int{0, 1, 5}[r.IntN(3)]
			options.Memory = 1 << 20 << r.IntN(7)
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, options, table...)
			for range 5 {
				rows := nextInput(r, options, table)
				want, failure := modelResult(options, rows)
				err := writeInChunks(t, []store.Store{dir, &tabletest.Spy{Store: dir}}[r.IntN(2)], options, rows, []int{0, 300}[r.IntN(2)])
				if failure != "" {
					require.EqualError(t, err, failure)
					outcomes["a duplicate"] = true
					continue
				}
				require.NoError(t, err)
				tabletest.RequireSameRows(t, want, tabletest.ReadAll[[]any](t, dir, ""))
				found := *tabletest.Info(t, dir).Increment
				outcomes[fmt.Sprint(options.Partitioner, " in full: ", found.FullReason != "")] = true
				found.Bytes, found.FullReason = 0, ""
				require.Equal(t, modelIncrement(table, want), found)
				table = want
			}
		})
	}
	assert.Len(t, outcomes, 5, slices.Collect(maps.Keys(outcomes)))
}

// A table of this many rows is compared in several ranges at once.
func TestALargeIncrementalRebuildIsRightAtTheEdgesOfItsRanges(t *testing.T) {
	type visit struct {
		User  int32
		Visit int32
		Score int32
	}
	dir := tabletest.Dir(t)
	options := writer.Options{Key: []string{"User", "Visit"}, Incremental: true}
	var before, after []visit
	for user := range int32(90_000) {
		before = append(before, visit{user, 1, user * user}, visit{user, 3, user}, visit{user, 5, -user * user})
		// Whichever users bound the ranges, each has a new key before its old ones or after them.
		after = append(after, before[len(before)-3:]...)
		after = append(after, visit{user, user % 2 * 6, 0})
	}
	tabletest.Write(t, dir, options, before...)
	after = append(after[1:], visit{-5, 0, 0})
	found := tabletest.Write(t, dir, options, after...).Increment
	assert.Equal(t, schema.Increment{Compared: true, Added: 90_001, Removed: 1, Unchanged: 269_999, Bytes: found.Bytes}, *found)
	slices.SortFunc(after, func(a, b visit) int { return int(a.User-b.User)*8 + int(a.Visit-b.Visit) })
	assert.True(t, slices.Equal(after, tabletest.ReadAll[visit](t, dir, "")))
}

func TestDailyRebuildsStayWithinTheirLayersAndTheirSize(t *testing.T) {
	const rows = 3000
	for name, c := range map[string]struct {
		changes func(r *rand.Rand, id int) bool
		// mostWritten is the mean of the days, as a part of a fresh build.
		mostWritten float64
		inFull      bool
	}{
		"any rows":      {func(r *rand.Rand, _ int) bool { return r.IntN(50) == 0 }, 0.15, true},
		"the same rows": {func(_ *rand.Rand, id int) bool { return id%8 == 0 }, 0.2, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			text := func() string { return fmt.Sprint(r.Uint64(), strings.Repeat("-", r.IntN(100))) }
			items := tabletest.Items(rows, "")
			for i := range items {
				items[i].Text = text()
			}
			dir := tabletest.Dir(t)
			fresh := float64(tabletest.Write(t, dir, tabletest.ByID(), items...).Bytes)
			var written float64
			var inFull bool
			for day := range 40 {
				for i := range items {
					if c.changes(r, i) {
						items[i].Text = text()
					}
				}
				commit := tabletest.Write(t, dir, incrementally(), items...)
				require.EqualValues(t, day+2, commit.Version)
				require.LessOrEqual(t, len(tabletest.Info(t, dir).Layers), 8)
				require.Less(t, float64(commit.Bytes), 1.6*fresh)
				written += float64(commit.Increment.Bytes)
				inFull = inFull || commit.Increment.FullReason != ""
			}
			assert.Equal(t, items, tabletest.ReadAll[tabletest.Item](t, dir, ""))
			assert.Less(t, written/40, c.mostWritten*fresh)
			assert.Equal(t, c.inFull, inFull)
		})
	}
}

// The size of a fresh build is estimated. Too low, and every row is written each day; too high, and the table grows.
func TestTheSizeIsKeptWhateverTheRowsAreLike(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	const rows = 2000
	textFrom := func(first, last int) func(int) any {
		return func(id int) any {
			if id < first || id > last {
				return nil
			}
			return fmt.Sprintf("%x%x", r.Uint64(), r.Uint64())
		}
	}
	for name, c := range map[string]struct {
		columns int
		kind    schema.Kind
		value   func(id int) any
	}{
		"hundreds of flags":       {500, schema.Bool, func(int) any { return r.IntN(2) == 0 }},
		"text only in later rows": {1, schema.String, textFrom(rows/2, rows)},
		"text only in the first":  {1, schema.String, textFrom(0, rows/5)},
	} {
		t.Run(name, func(t *testing.T) {
			options := writer.Options{Key: []string{"id"}, Incremental: true}
			for _, name := range []string{"id", "day"} {
				options.Columns = append(options.Columns, schema.Column{Name: name, Type: schema.Type{Kind: schema.Int64}})
			}
			for i := range c.columns {
				options.Columns = append(options.Columns, schema.Column{Name: fmt.Sprint("c", i), Type: schema.Type{Kind: c.kind}, Nullable: true})
			}
			table := make([][]any, rows)
			for id := range table {
				table[id] = []any{int64(id), int64(0)}
				for range c.columns {
					table[id] = append(table[id], c.value(id))
				}
			}
			dir := tabletest.Dir(t)
			tabletest.Write(t, dir, options, table...)
			for day := range 5 {
				for id := day; id < rows; id += 6 {
					table[id][1] = int64(1)
				}
				commit := tabletest.Write(t, dir, options, table...)
				fresh := tabletest.Write(t, tabletest.Dir(t), options, table...)
				assert.Less(t, float64(commit.Bytes), 1.6*float64(fresh.Bytes), "day %d", day)
				if day == 0 {
					assert.Empty(t, commit.Increment.FullReason)
				}
			}
		})
	}
}
