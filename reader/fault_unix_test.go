//go:build unix

package reader_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

type payload struct {
	ID   int64  `cistern:"id"`
	Data []byte `cistern:"data"`
}

// openChecked returns a mapped table of one file, all of whose blocks have passed their checksums.
func openChecked(t *testing.T, count int) (_ *reader.Rows[int64, payload], written []payload, _ tabletest.File) {
	for i := range count {
		written = append(written, payload{int64(i * i), fmt.Appendf(nil, "%050d", i)})
	}
	dir := tabletest.DirToDamage(t)
	tabletest.Write(t, dir, tabletest.ByID(), written...)
	rows := tabletest.Bind[int64, payload](t, tabletest.Open(t, dir, nil))
	scanned, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
	require.NoError(t, err)
	require.Equal(t, written, scanned)
	return rows, written, tabletest.Inspect(t, dir).Files[0]
}

// eachCut tries lengths that leave zeros in a file's only page, and lengths that take whole pages away.
func eachCut(t *testing.T, test func(t *testing.T, rows *reader.Rows[int64, payload], written []payload, cut func())) {
	for _, count := range []int{20, 3000} {
		for _, percent := range []int{0, 1, 10, 50, 90, 99} {
			t.Run(fmt.Sprintf("%d rows to %d percent", count, percent), func(t *testing.T) {
				rows, written, file := openChecked(t, count)
				test(t, rows, written, func() { require.NoError(t, os.Truncate(file.Path, int64(len(file.Data)*percent/100))) })
			})
		}
	}
}

func TestALayerCutWhileOpenLetsNoOlderRowThrough(t *testing.T) {
	for _, size := range []int64{0, 10, 100} {
		dir := tabletest.DirToDamage(t)
		_, path := deleting(t, dir)
		rows := tabletest.Bind[int64, tabletest.Item](t, tabletest.Open(t, dir, nil))
		_, found, err := rows.Get(t.Context(), 8)
		require.NoError(t, err)
		require.False(t, found)
		require.NoError(t, os.Truncate(path, size))
		for range 2 { // the bottom layer is loaded only by then
			_, _, err = rows.Get(t.Context(), 8)
			require.ErrorIs(t, err, reader.ErrCorrupt)
			_, _, err = rows.GetMany(t.Context(), []int64{78, 8})
			require.ErrorIs(t, err, reader.ErrCorrupt)
			scanned, err := tabletest.Collect(rows.Scan(t.Context(), reader.Query{}))
			require.ErrorIs(t, err, reader.ErrCorrupt)
			require.Empty(t, scanned)
		}
	}
}

func TestAFileCutWhileOpenGivesErrors(t *testing.T) {
	eachCut(t, func(t *testing.T, rows *reader.Rows[int64, payload], written []payload, cut func()) {
		cut()
		for _, key := range []int64{0, 2, written[len(written)/2].ID, written[len(written)-1].ID} {
			_, found, err := rows.Get(t.Context(), key)
			require.ErrorIs(t, err, reader.ErrCorrupt)
			require.False(t, found)
			_, _, err = rows.GetMany(t.Context(), []int64{key})
			require.ErrorIs(t, err, reader.ErrCorrupt)
			_, err = rows.View(t.Context(), key, func(*payload) error { return errors.New("a row was lent") })
			require.ErrorIs(t, err, reader.ErrCorrupt)
			for _, query := range []reader.Query{{Prefix: reader.Key{key}}, {From: reader.Key{key}}} {
				scanned, err := tabletest.Collect(rows.Scan(t.Context(), query))
				require.ErrorIs(t, err, reader.ErrCorrupt)
				require.Empty(t, scanned)
			}
		}
	})
}

func TestAFileCutInsideAViewGivesAnError(t *testing.T) {
	eachCut(t, func(t *testing.T, rows *reader.Rows[int64, payload], written []payload, cut func()) {
		last := written[len(written)-1]
		_, err := rows.View(t.Context(), last.ID, func(row *payload) error {
			cut()
			if !bytes.Equal(row.Data, last.Data) {
				return errors.New("the callback cannot make sense of the bytes")
			}
			return nil
		})
		require.ErrorIs(t, err, reader.ErrCorrupt)
		assert.False(t, debug.SetPanicOnFault(false), "the goroutine's setting must be put back")
	})
}

func TestAFileCutInsideAScanGivesAnError(t *testing.T) {
	eachCut(t, func(t *testing.T, rows *reader.Rows[int64, payload], _ []payload, cut func()) {
		var sum byte
		require.ErrorIs(t, rows.ViewScan(t.Context(), func(row *payload) error {
			cut()
			sum += row.Data[0]
			return nil
		}, reader.Query{}), reader.ErrCorrupt)
	})
	eachCut(t, func(t *testing.T, rows *reader.Rows[int64, payload], written []payload, cut func()) {
		var failure error
		for row, err := range rows.Scan(t.Context(), reader.Query{}) {
			failure = err
			if err == nil {
				require.Equal(t, written[0], row)
				written = written[1:]
				cut()
			}
		}
		require.ErrorIs(t, failure, reader.ErrCorrupt)
	})
}

func TestWritingToLentBytesGivesAnError(t *testing.T) {
	rows, written, _ := openChecked(t, 20)
	_, err := rows.View(t.Context(), 0, func(row *payload) error {
		row.Data[0] = 'x'
		return nil
	})
	require.ErrorContains(t, err, "wrote to lent bytes")
	row, _, err := rows.Get(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, written[0], row)
}

func TestACallersPanicIsItsOwn(t *testing.T) {
	rows, _, _ := openChecked(t, 20)
	var missing *payload
	for _, fail := range []func(*payload) error{
		func(*payload) error { panic("the caller's") },
		func(row *payload) error { return fmt.Errorf("%d", row.Data[1000]) },
		func(*payload) error { return fmt.Errorf("%d", missing.ID) },
	} {
		assert.Panics(t, func() { _, _ = rows.View(t.Context(), 0, fail) })
		assert.Panics(t, func() { _ = rows.ViewScan(t.Context(), fail, reader.Query{}) })
		assert.Panics(t, func() {
			for row, err := range rows.Scan(t.Context(), reader.Query{}) {
				require.NoError(t, errors.Join(err, fail(&row)))
			}
		})
	}
	assert.False(t, debug.SetPanicOnFault(false))
}

// Zeros fail a condition, so a merge could pass over the cut file's rows and go on yielding another's.
func TestAMergedScanSkipsNoRowsBeforeItsError(t *testing.T) {
	var written []payload
	for i := range 40 {
		written = append(written, payload{int64(i), fmt.Appendf(nil, "%050d", i)})
	}
	options := tabletest.ByID()
	options.Partitioner, options.Partitions = schema.RDDHash, 2
	dir := tabletest.DirToDamage(t)
	tabletest.Write(t, dir, options, written...)
	odd := tabletest.Inspect(t, dir).Files[1]
	rows := tabletest.Bind[int64, payload](t, tabletest.Open(t, dir, nil))
	var failure error
	for row, err := range rows.Scan(t.Context(), reader.Query{Where: []reader.Cond{{Column: "data", Op: ">=", Value: "0"}}}) {
		failure = err
		if err == nil {
			require.Equal(t, written[0], row)
			written = written[1:]
			require.NoError(t, os.Truncate(odd.Path, int64(bytes.Index(odd.Data, []byte("00000")))))
		}
	}
	require.ErrorIs(t, failure, reader.ErrCorrupt)
}

// A copy over a file cuts it and then makes it whole. Meanwhile the root's keys read as zeros and lead to a later leaf,
// whose filter passes a few of them.
func TestNoAnswerIsKeptFromAFileWhileItIsCut(t *testing.T) {
	h := newHotTable(t, schema.Zstd)
	items := slices.Clone(wideItems)
	r := rand.New(rand.NewPCG(0, 1))
	for i := range items {
		items[i].ID = 10*int64(i) + r.Int64N(10)
	}
	h.rebuild(schema.Zstd, items)
	file := tabletest.Inspect(t, h.dir).Files[0]
	h.open(h.dir, reader.Options{Cache: reader.NewCache(8 << 20)})
	getMany(t, h.rows, items[6000:])
	cold := items[:6000]

	require.NoError(t, os.Truncate(file.Path, file.Leaves[len(file.Leaves)-1].End()))
	snapshot := tabletest.Snapshot(t, h.table)
	unreported := 0
	for _, query := range wholeKeys(cold) {
		if snapshot.Warm(t.Context(), query) == nil {
			unreported++
		}
	}
	assert.Zero(t, unreported)
	require.NoError(t, os.WriteFile(file.Path, file.Data, 0o600))
	for _, i := range r.Perm(len(cold)) {
		requireItem(t, h.rows, cold[i])
	}
}
