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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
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

func TestAFailureOrCancellingWhileStreamingOrTakingBackLeavesNothing(t *testing.T) {
	options, rows := sortedInput()
	rows = append(rows[1:], rows[0])
	for _, failure := range []error{errors.New("injected"), context.Canceled} {
		failing := int64(0)
		for writeFailingAt(t, failing, failure, options, rows) {
			failing++
		}
		require.Greater(t, failing, int64(16), "four files are written, read in three steps each, and written again")
	}
}

// writeFailingAt fails one call on a data file, or cancels during it. It reports whether the write made that many.
func writeFailingAt(t *testing.T, failing int64, failure error, options writer.Options, rows []tabletest.Item) bool {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := tabletest.Dir(t)
	var seen atomic.Int64
	spy := &tabletest.Spy{Store: dir, Intercept: func(call tabletest.Call, apply func() error) error {
		if !strings.HasSuffix(call.Name, ".cst") || seen.Add(1)-1 != failing {
			return apply()
		}
		if errors.Is(failure, context.Canceled) {
			cancel()
			return apply()
		}
		return failure
	}}
	_, err := tabletest.TryWrite(ctx, spy, options, rows...)
	if seen.Load() <= failing {
		require.NoError(t, err)
		return false
	}
	require.ErrorIs(t, err, failure, "call %d", failing)
	require.Empty(t, tabletest.Objects(t, dir, ""), "call %d", failing)
	return true
}

func TestCollectionSparesTheFilesOfAWriteThatIsStreaming(t *testing.T) {
	options, rows := sortedInput()
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, options, rows[0])
	w := begin(t, dir, options, rows[1:]...)
	collected, err := admin.GC(t.Context(), dir, nil)
	require.NoError(t, err)
	require.NotNil(t, collected.Commit, "it has seen the write, and marks its age")
	require.NoError(t, w.Add(t.Context(), rows[0]))
	_, err = w.Commit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rows, served(t, dir))
}

func TestAWriteThatExpiresWhileItStreamsIsAConflict(t *testing.T) {
	options, rows := sortedInput()
	for _, last := range []tabletest.Item{{ID: -1}, {ID: 1 << 40}} {
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, options, rows[0])
		w := begin(t, dir, options, rows...)
		_, err := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
		require.NoError(t, err)
		if err = w.Add(t.Context(), last); err == nil {
			_, err = w.Commit(t.Context())
		}
		require.ErrorIs(t, err, writer.ErrConflict)
		require.ErrorContains(t, err, "has expired")
		assert.Equal(t, rows[:1], served(t, dir))
	}
}

func TestProgressOfSortedInputRisesToEveryRowThatWasAdded(t *testing.T) {
	options, rows := sortedInput()
	options.OnDuplicate = writer.KeepLast
	for i := range rows {
		rows[i].ID /= 2
	}
	for _, input := range [][]tabletest.Item{rows, slices.Concat(rows[1:], rows[:1])} {
		var done int64
		options.OnProgress = func(now, total int64) {
			assert.Greater(t, now, done)
			assert.EqualValues(t, len(rows), total)
			done = now
		}
		tabletest.Write(t, tabletest.Dir(t), options, input...)
		assert.EqualValues(t, len(rows), done)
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
