package admin_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
	"github.com/cistern/cistern/writer"
)

var contentionSeeds = flag.Uint64("seeds", 1, "how many seeds of an operator beside a stream to run")

// delayed returns the bucket's table, as a client sees it whose requests each take from half a delay to one and a half.
func delayed(t *testing.T, bucket testenv.Bucket, delay time.Duration, seed uint64) store.Store {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, uint64(delay)))
	far, proxy := bucket.Proxied(t)
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		mu.Lock()
		jitter := time.Duration(random.Int64N(int64(delay)))
		mu.Unlock()
		time.Sleep(delay/2 + jitter)
		forward.ServeHTTP(w, r)
	})
	return s3store.New(far.Client(), far.Name, "table")
}

// streamUntil appends the rows 1, 2, 3... without a pause, each as a batch that it sends until it lands. It returns
// the version of each.
func streamUntil(ctx context.Context, st store.Store, stop <-chan struct{}) (map[int64]int64, error) {
	versions := map[int64]int64{}
	for batch := int64(1); ; {
		select {
		case <-stop:
			return versions, nil
		default:
		}
		options := writer.Options{Append: true, Stream: "s", Batch: batch, Memory: 1 << 20}
		commit, err := tabletest.TryWrite(ctx, st, options, tabletest.Item{ID: batch})
		switch {
		case err == nil:
			versions[batch] = commit.Version
			batch++
		case !errors.Is(err, writer.ErrConflict) && !errors.Is(err, writer.ErrCommitUnknown):
			return nil, err
		}
	}
}

// rowsAfter returns the ids that a table should have, given what its stream and its operator were told.
func rowsAfter(appended map[int64]int64, operated []schema.Commit, deletedUpTo map[int64]int64, last int64) []int64 {
	rows := map[int64][]int64{1: {0}}
	for version := int64(2); version <= last; version++ {
		ids := slices.Clone(rows[version-1])
		for id, at := range appended {
			if at == version {
				ids = append(ids, id)
			}
		}
		if bound, deletes := deletedUpTo[version]; deletes {
			ids = slices.DeleteFunc(ids, func(id int64) bool { return id > 0 && id <= bound })
		}
		if at := slices.IndexFunc(operated, func(c schema.Commit) bool { return c.Version == version && c.Restored > 0 }); at >= 0 {
			ids = rows[operated[at].Restored]
		}
		rows[version] = ids
	}
	return rows[last]
}

func TestAFarOperatorLandsEveryChangeBesideAStreamThatNeverPauses(t *testing.T) {
	t.Parallel()
	for seed := range *contentionSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { operateBesideAStream(t, seed) })
	}
}

func operateBesideAStream(t *testing.T, seed uint64) {
	bucket := testenv.MinIO(t).Restrict(t, "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload", "s3:ListBucket")
	direct := s3store.New(bucket.Client(), bucket.Name, "table")
	near, far := delayed(t, bucket, 10*time.Millisecond, seed), delayed(t, bucket, 100*time.Millisecond, seed)
	tabletest.Write(t, direct, tabletest.ByID(), tabletest.Item{})

	var appended map[int64]int64
	var stream errgroup.Group
	stop := make(chan struct{})
	stream.Go(func() (err error) {
		appended, err = streamUntil(t.Context(), near, stop)
		return err
	})
	stopStream := sync.OnceValue(func() error {
		close(stop)
		return stream.Wait()
	})
	t.Cleanup(func() { _ = stopStream() })

	random := rand.New(rand.NewPCG(seed, 0))
	var operated []schema.Commit
	deletedUpTo := map[int64]int64{}
	verbs := []string{"hold", "rollback", "delete", "gc"}
	random.Shuffle(len(verbs), func(i, j int) { verbs[i], verbs[j] = verbs[j], verbs[i] })
	for _, verb := range verbs {
		// Each verb meets a stream that is under way, with rows to delete and a version to go back to.
		before := tabletest.Info(t, direct)
		require.Eventually(t, func() bool { return tabletest.Info(t, direct).Streams["s"] > before.Streams["s"]+1 }, time.Minute, 50*time.Millisecond)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		began := time.Now()
		var commit schema.Commit
		var err error
		switch verb {
		case "hold":
			commit, err = admin.SetHold(ctx, far, true)
		case "rollback":
			commit, err = admin.Rollback(ctx, far, &admin.RollbackOptions{To: before.Version})
		case "delete":
			bound := before.Streams["s"] + 1 + random.Int64N(20)
			commit, err = admin.Delete(ctx, far, reader.Query{Where: []reader.Cond{{Column: "id", Op: ">", Value: 0}, {Column: "id", Op: "<=", Value: bound}}})
			deletedUpTo[commit.Version] = bound
		case "gc":
			var result admin.GCResult
			result, err = admin.GC(ctx, far, &admin.GCOptions{Retain: new(time.Nanosecond)})
			if result.Commit != nil {
				commit = *result.Commit
			}
		}
		cancel()
		require.NoError(t, err, verb)
		require.Greater(t, commit.Version, before.Version, verb)
		t.Logf("%s landed in %v", verb, time.Since(began))
		operated = append(operated, commit)
		if commit.Held {
			require.Equal(t, commit.Version, tabletest.Info(t, direct).Version, "nothing follows a hold")
			setHold(t, far, false)
		}
	}
	require.NoError(t, stopStream())

	last := tabletest.Info(t, direct).Version
	var ids []int64
	for _, row := range tabletest.ReadAll[tabletest.Item](t, direct, strconv.FormatInt(last, 10)) {
		ids = append(ids, row.ID)
	}
	assert.Equal(t, rowsAfter(appended, operated, deletedUpTo, last), ids)
	require.NoError(t, admin.Verify(t.Context(), direct, ""))
	assert.Empty(t, tabletest.Objects(t, direct, "turn"))
}

func TestFortyWritersAtOnceCostAtMostThreeTimesTheRequestsOfOne(t *testing.T) {
	t.Parallel()
	const commits = 40
	requests := func(writers int) int {
		bucket, proxy := testenv.MinIO(t).Proxied(t)
		st := s3store.New(bucket.Client(), bucket.Name, "table")
		tabletest.Write(t, st, tabletest.ByID(), tabletest.Item{})
		count := proxy.Count(func() {
			var group errgroup.Group
			group.SetLimit(writers)
			for id := range int64(commits) {
				group.Go(func() error {
					_, err := tabletest.TryWrite(t.Context(), st, writer.Options{Append: true, Memory: 1 << 20}, tabletest.Item{ID: id + 1})
					return err
				})
			}
			require.NoError(t, group.Wait())
		})
		require.Len(t, tabletest.ReadAll[tabletest.Item](t, st, ""), commits+1)
		return count
	}
	alone, together := requests(1), requests(commits)
	t.Logf("%d requests from one writer, and %d from %d", alone, together, commits)
	assert.LessOrEqual(t, together, 3*alone)
}
