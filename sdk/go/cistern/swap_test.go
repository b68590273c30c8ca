package cistern_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/sdk/go/cistern"
)

const (
	swapReaders = 32
	swaps       = 100
	swapRows    = 300
)

func TestManyReadersThroughManySwaps(t *testing.T) {
	onS3 := func(t *testing.T) string {
		bucket := testenv.S3(t)
		bucket.Setenv(t)
		return bucket.URL("table")
	}
	t.Run("directory", func(t *testing.T) { readThroughSwaps(t, string(tabletest.Dir(t)), reader.Options{}) })
	t.Run("S3 and Redis", func(t *testing.T) {
		redis, err := rediscache.Open(testenv.Redis(t))
		require.NoError(t, err)
		defer redis.Close()
		readThroughSwaps(t, onS3(t), reader.Options{Shared: redis, Cache: reader.NewCache(200_000)})
	})
	t.Run("S3 and a mirror", func(t *testing.T) {
		mirror := string(tabletest.DirToDamage(t)) // which checks that no mapping is left
		readThroughSwaps(t, onS3(t), reader.Options{MirrorDir: mirror})
		folders, err := os.ReadDir(mirror)
		require.NoError(t, err)
		copies, err := os.ReadDir(mirror + "/" + folders[0].Name())
		require.NoError(t, err)
		assert.LessOrEqual(t, len(copies), 3, "only the last version's")
	})
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		var stacks strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		for _, owner := range []string{"cistern/internal/engine", "cistern/reader", "cistern/store", "rueidis"} {
			assert.NotContains(t, stacks.String(), owner, "a goroutine has leaked")
		}
	}, 30*time.Second, 10*time.Millisecond)
}

func readThroughSwaps(t *testing.T, url string, options reader.Options) {
	st, err := cistern.Store(t.Context(), url)
	require.NoError(t, err)
	commit := func(version int) { // each with other files, blocks and partitions
		layout := tabletest.ByID()
		layout.BlockSize, layout.Partitions, layout.Partitioner, layout.Memory = 256+version, 1+version%3, schema.Range+schema.Partitioner(version%2), 1<<20
		tabletest.Write(t, st, layout, tabletest.Items(swapRows, strconv.Itoa(version))...)
	}
	commit(1)
	options.Poll = 50 * time.Millisecond
	table, err := cistern.Open(t.Context(), url, &cistern.Options{Reader: options})
	require.NoError(t, err)
	defer table.Close()
	rows := tabletest.Bind[int64, tabletest.Item](t, table)

	var done atomic.Bool
	var readers errgroup.Group
	var versionsRead [swaps + 2]atomic.Bool
	defer done.Store(true)
	for range swapReaders {
		readers.Go(func() error {
			for newest := 0; !done.Load(); time.Sleep(20 * time.Millisecond) {
				version, err := readOneVersion(t.Context(), table, rows)
				if err != nil {
					return err
				}
				if version < newest {
					return fmt.Errorf("read version %d after %d", version, newest)
				}
				newest = version
				versionsRead[version].Store(true)
			}
			return nil
		})
	}
	for version := 2; version <= swaps+1; version++ {
		commit(version)
		require.NoError(t, table.Refresh(t.Context()))
		if !assert.Eventually(t, versionsRead[version].Load, time.Minute, time.Millisecond) {
			break
		}
	}
	done.Store(true)
	require.NoError(t, readers.Wait())
	require.NoError(t, table.Close())
	stats := table.Stats()
	assert.EqualValues(t, swaps, stats.Swaps)
	assert.Zero(t, stats.CacheBytes)
	require.NoError(t, stats.Store.LastError)
	require.NoError(t, stats.Mapped.LastError)
}

// readOneVersion reads a run of rows in one of several ways, and returns the version that they all came from.
func readOneVersion(ctx context.Context, table *reader.Table, rows *reader.Rows[int64, tabletest.Item]) (_ int, err error) {
	const run = 40
	first := rand.IntN(swapRows - run)
	keys := make([]int64, run)
	for i := range keys {
		keys[i] = int64(2 * (first + i))
	}
	var got []tabletest.Item
	switch rand.IntN(3) {
	case 0:
		got, _, err = rows.GetMany(ctx, keys)
	case 1:
		got, err = tabletest.Collect(rows.Scan(ctx, reader.Query{From: reader.Key{keys[0]}, To: reader.Key{keys[run-1] + 1}}))
	default:
		var snapshot *reader.Snapshot
		if snapshot, err = table.Snapshot(); err != nil {
			return 0, err
		}
		defer snapshot.Close()
		rows.At(snapshot).Prefetch(keys...)
		for i := 0; i < run && err == nil; i++ {
			_, err = rows.At(snapshot).View(ctx, keys[i], func(row *tabletest.Item) error {
				got = append(got, *row)
				return nil
			})
		}
	}
	if err != nil {
		return 0, err
	}
	for i, key := range keys {
		if len(got) != run || got[i] != (tabletest.Item{ID: key, Text: got[0].Text}) {
			return 0, fmt.Errorf("asked for %v and got %v", keys, got)
		}
	}
	return strconv.Atoi(got[0].Text)
}
