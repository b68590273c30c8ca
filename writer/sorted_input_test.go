package writer_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// sortedInput returns 4 MB of rows in key order, and options with a quarter of that to sort in.
func sortedInput() (writer.Options, []tabletest.Item) {
	rows := tabletest.Items(4000, "")
	noise := string(tabletest.Noise(len(rows) + 1000))
	for i := range rows {
		rows[i].Text = noise[i:][:1000]
	}
	return writer.Options{Key: []string{"id"}, Memory: 1 << 20, FileSize: 1 << 20}, rows
}

func TestRowsInKeyOrderNeedNoTemporaryDisk(t *testing.T) {
	options, rows := sortedInput()
	options.TempDir = filepath.Join(t.TempDir(), "absent")
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, rows...)
	assert.Equal(t, rows, served(t, dir))

	before := tabletest.Objects(t, dir, "")
	_, err := tabletest.TryWrite(t.Context(), dir, options, append(rows, tabletest.Item{ID: 1})...)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorContains(t, err, "temporary directory")
	assert.Equal(t, before, tabletest.Objects(t, dir, ""))
}

func TestCloseDeletesStreamedFiles(t *testing.T) {
	options, rows := sortedInput()
	dir := tabletest.Dir(t)
	w := begin(t, dir, options, rows...)
	require.NotEmpty(t, tabletest.Objects(t, dir, "data/"))
	require.NoError(t, w.Close())
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}

func TestEachAddMayHaveAContextOfItsOwn(t *testing.T) {
	options, rows := sortedInput()
	dir := tabletest.Dir(t)
	w := begin[tabletest.Item](t, dir, options)
	for some := range slices.Chunk(rows, 100) {
		ctx, cancel := context.WithCancel(t.Context())
		require.NoError(t, w.Add(ctx, some...))
		cancel()
	}
	_, err := w.Commit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows, served(t, dir))
}

// hangingStore stores nothing, and ends a context once it is asked to.
type hangingStore struct {
	store.Store
	cancel context.CancelFunc
}

func (s hangingStore) Create(ctx context.Context, _ string, _ io.Reader) error {
	s.cancel()
	<-ctx.Done()
	return ctx.Err()
}

func TestCancellingEndsAnAddThatWaitsForTheStore(t *testing.T) {
	options, rows := sortedInput()
	options.FileSize = 100_000
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w := begin[tabletest.Item](t, hangingStore{tabletest.Dir(t), cancel}, options)
	require.ErrorIs(t, w.Add(ctx, rows...), context.Canceled)
}

func TestAFailureWhileStreamingOrTakingBackLeavesNothing(t *testing.T) {
	options, rows := sortedInput()
	rows = append(rows[1:], rows[0])
	errInjected := errors.New("injected")
	for failing := 0; ; failing++ {
		dir := tabletest.Dir(t)
		var seen atomic.Int64
		spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
			if strings.HasSuffix(call.Name, ".cst") && seen.Add(1)-1 == int64(failing) {
				return errInjected
			}
			return apply()
		}}
		_, err := tabletest.TryWrite(t.Context(), spy, options, rows...)
		if seen.Load() <= int64(failing) {
			require.NoError(t, err)
			require.Greater(t, failing, 16, "four files are written, read in three steps each, and written again")
			return
		}
		require.ErrorIs(t, err, errInjected, "call %d", failing)
		require.Empty(t, tabletest.Objects(t, dir, ""), "call %d", failing)
	}
}

func TestAStreamedFileThatComesBackDamagedFailsTheWrite(t *testing.T) {
	options, rows := sortedInput()
	dir := tabletest.Dir(t)
	w := begin(t, dir, options, rows...)
	files := tabletest.Objects(t, dir, "data/")
	stored := slices.MaxFunc(files, func(a, b string) int {
		return len(tabletest.ReadFile(t, tabletest.Path(t, dir, a))) - len(tabletest.ReadFile(t, tabletest.Path(t, dir, b)))
	})
	file, err := os.OpenFile(tabletest.Path(t, dir, stored), os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte("damage"), 5000)
	require.NoError(t, errors.Join(err, file.Close()))

	_ = w.Add(t.Context(), tabletest.Item{ID: 1}) // Commit repeats any error
	_, err = w.Commit(t.Context())
	require.ErrorContains(t, err, "do not match their checksum")
	require.NoError(t, w.Close())
	assert.Empty(t, tabletest.Objects(t, dir, ""))
}

func TestStreamedPartitionsEndBetweenPartitionKeys(t *testing.T) {
	type reading struct {
		Sensor, Time int64
		Value        []byte
	}
	const sensors, readings = 5, 39_001 // each has 37 MiB, so the fourth passes 128
	noise := tabletest.Noise(readings + 1000)
	dir := tabletest.Dir(t)
	w := begin[reading](t, dir, writer.Options{Key: []string{"Sensor", "Time"}})
	rows := make([]reading, readings)
	for sensor := range sensors {
		for i := range rows {
			rows[i] = reading{int64(sensor), int64(i), noise[i:][:1000]}
		}
		require.NoError(t, w.Add(t.Context(), rows...))
	}
	_, err := w.Commit(t.Context())
	require.NoError(t, err)
	index := tabletest.Inspect(t, dir).Index
	require.Equal(t, 2, index.Partitions)
	assert.EqualValues(t, 4*readings, index.Files[0].Rows)
}
