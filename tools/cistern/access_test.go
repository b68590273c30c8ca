package main

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
)

// documentedRoles returns credentials under the manual's two policies, which cover the prefix roads.
func documentedRoles(t *testing.T, s site) (readers, writers testenv.Bucket) {
	policies := regexp.MustCompile("(?s)```json\r?\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/operating.md"), -1)
	require.Len(t, policies, 3) // the last is for AWS KMS, which MinIO does not know
	assume := func(policy string) testenv.Bucket {
		access, err := s.Assume(t.Context(), strings.ReplaceAll(policy, ":::maps", ":::"+s.Name))
		require.NoError(t, err)
		bucket := s.Bucket
		bucket.Access = access
		return bucket
	}
	return assume(policies[0][1]), assume(policies[1][1])
}

func TestDocumentedPoliciesAllowTheirWorkAndNoMore(t *testing.T) {
	s := useBucket(t, testenv.MinIO(t))
	readers, writers := documentedRoles(t, s)
	other, _ := s.build(t, "roads2", 1, "x")

	writers.Setenv(t)
	url, _ := s.build(t, "roads", 600, strings.Repeat("x", 10_000)) // in several parts
	s.build(t, "roads", 600, "y")
	succeed(t, "rollback", url)
	assert.Contains(t, succeed(t, "gc", url, "--retain", "0s"), "Deleted")
	cistern(t, "build", writeFile(t, "a.csv", "id\n1\n"), "--to", s.URL("elsewhere"), "--key", "id").fails(t, exitStore, "denied")

	readers.Setenv(t)
	succeed(t, "verify", url)
	succeed(t, "versions", url, "--staged")
	cistern(t, "hold", url).fails(t, exitStore, "denied")
	cistern(t, "info", other).fails(t, exitStore, "denied")
}

func TestRoadNetworkThroughRedisWithReadOnlyCredentials(t *testing.T) {
	links := testenv.Data(t, "data/geo/"+geoFiles[0].name)
	s, redis := useBucket(t, testenv.MinIO(t)), testenv.RedisServer(t, "hunter2")
	url := s.URL("roads")
	readers, writers := documentedRoles(t, s)
	writers.Setenv(t)
	succeed(t, "build", links, "--to", url, "--key", "link_id")
	before := s.objects(t)

	want := expectedRows(t, decodeCSV(t, readFile(t, links)), strings.Fields(geoFiles[0].ints+" "+geoFiles[0].floats))
	require.Len(t, want, geoFiles[0].rows)
	ids := make([]int64, len(want))
	for i, row := range want {
		ids[i] = int64(row["link_id"].(float64))
		for name := range strings.FieldsSeq(geoFiles[0].ints) {
			if number, ok := row[name].(float64); ok {
				row[name] = int64(number)
			}
		}
	}
	readEveryRow := func() reader.Stats {
		shared, err := rediscache.Open(patient(redis.URL()))
		require.NoError(t, err)
		defer shared.Close()
		table, err := sdk.Open(t.Context(), url, &sdk.Options{Reader: reader.Options{Shared: shared}})
		require.NoError(t, err)
		defer table.Close()
		rows, err := reader.Bind[int64, map[string]any](table)
		require.NoError(t, err)
		got, _, err := rows.GetMany(t.Context(), ids)
		require.NoError(t, err)
		for i := range want {
			require.Equal(t, want[i], got[i])
		}
		require.NoError(t, table.Close())
		require.NoError(t, table.Stats().Shared.LastError)
		return table.Stats()
	}

	readers.Setenv(t)
	var first, second reader.Stats
	assert.Positive(t, s.dataRequests(func() { first = readEveryRow() }))
	assert.Zero(t, s.dataRequests(func() { second = readEveryRow() }))
	assert.Equal(t, first.Shared.Misses, second.Shared.Hits)
	assert.Equal(t, first.Shared.Misses, testenv.RedisDo(t, redis, "DBSIZE"))

	cistern(t, "build", writeFile(t, "a.csv", "link_id\n1\n"), "--to", url, "--key", "link_id", "--force").fails(t, exitStore, "denied")
	st, err := sdk.Store(t.Context(), url)
	require.NoError(t, err)
	require.ErrorIs(t, st.Create(t.Context(), "new", strings.NewReader("x")), fs.ErrPermission)
	require.ErrorIs(t, st.Delete(t.Context(), []string{"current.json"}), fs.ErrPermission)
	assert.Equal(t, before, s.objects(t))
}
