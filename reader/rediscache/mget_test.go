package rediscache_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader/rediscache"
)

func rows(n int) (keys []string, values [][]byte) {
	for i := range n {
		keys = append(keys, fmt.Sprintf("id/row%08d", i))
		values = append(values, fmt.Appendf(nil, "value\r\n%d", i))
	}
	return keys, values
}

// timesAsked returns how often a server has run a command, and how often it has refused it.
func timesAsked(t *testing.T, server *servers.Redis, command string) (ran, refused int) {
	stats := testenv.RedisDo(t, server, "INFO", "commandstats").(string)
	if match := regexp.MustCompile(`cmdstat_` + command + `:calls=(\d+),.*rejected_calls=(\d+)`).FindStringSubmatch(stats); match != nil {
		ran, _ = strconv.Atoi(match[1])
		refused, _ = strconv.Atoi(match[2])
	}
	return ran, refused
}

func requireAllHit(t *testing.T, cache *rediscache.Cache, keys []string, values [][]byte) {
	t.Helper()
	got, err := cache.Get(t.Context(), keys)
	require.NoError(t, err)
	require.Equal(t, values, got)
}

func TestAnMGETAsksForManyRowsOrAFewBlocks(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+forBulk)
	rowKeys, rowValues := rows(2000)
	blockKeys, blockValues := blocks("a", 160)
	require.NoError(t, cache.Set(t.Context(), rowKeys, rowValues))
	require.NoError(t, cache.Set(t.Context(), blockKeys, blockValues))

	requireAllHit(t, cache, rowKeys, rowValues)
	mgets, _ := timesAsked(t, server, "mget")
	assert.Equal(t, 2, mgets)
	requireAllHit(t, cache, blockKeys, blockValues)
	mgets, _ = timesAsked(t, server, "mget")
	assert.Equal(t, 2+3, mgets)
}

func TestARefusedMGETLosesNoHitAndIsNotRepeated(t *testing.T) {
	server := testenv.RedisServer(t, "")
	testenv.RedisDo(t, server, strings.Fields("ACL SETUSER app on >secret ~cistern:* +get +set +ping +mget")...)
	cache := open(t, "redis://app:secret@"+server.Addr+forBulk)
	keys, values := rows(100)
	require.NoError(t, cache.Set(t.Context(), keys, values))
	requireAllHit(t, cache, keys, values)

	testenv.RedisDo(t, server, "ACL", "SETUSER", "app", "-mget")
	for range 3 {
		requireAllHit(t, cache, keys, values)
	}
	ran, refused := timesAsked(t, server, "mget")
	assert.Equal(t, []int{1, 1}, []int{ran, refused})
}

func TestAnyMixOfKeysAgreesWithAMap(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"single":  func(t *testing.T) string { return testenv.RedisServer(t, "").URL() },
		"no MGET": func(t *testing.T) string { return testenv.RedisServer(t, "", "--rename-command", "MGET", "").URL() },
		"cluster": func(t *testing.T) string { return testenv.RedisCluster(t, "").URL() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cache := open(t, url(t)+forBulk)
			r := rand.New(rand.NewPCG(1, 2))
			model := map[string][]byte{}
			for range 60 {
				var keys, setKeys []string
				var want, setValues [][]byte
				for range 1 + r.IntN(1<<r.IntN(11)) {
					key := fmt.Sprint(r.IntN(1000), []string{"", "", "", ":16384", ":900000"}[r.IntN(5)])
					keys = append(keys, key)
					want = append(want, model[key])
					if r.IntN(4) == 0 {
						setKeys = append(setKeys, key)
						setValues = append(setValues, []byte(strings.Repeat(key, r.IntN(3))))
					}
				}
				requireAllHit(t, cache, keys, want)
				require.NoError(t, cache.Set(t.Context(), setKeys, setValues))
				for i, key := range setKeys {
					model[key] = setValues[i]
				}
			}
		})
	}
}

// A pause of 700 ms is within the second that 2,000 blocks are allowed, and far beyond the 70 ms of as many rows.
func TestRowsAreNotGivenTheTimeOfBlocks(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+"?timeout=10ms")
	rowKeys, _ := rows(2000)
	blockKeys, _ := blocks("a", 2000)
	failsInAPause := func(keys []string) bool {
		requireWorksSoon(t, cache)
		require.NoError(t, server.Pause())
		resumed := make(chan error)
		time.AfterFunc(700*time.Millisecond, func() { resumed <- server.Resume() })
		err := get(t, cache, keys...)()
		require.NoError(t, <-resumed)
		return err != nil
	}
	for _, want := range []struct {
		keys  []string
		fails bool
	}{{rowKeys, true}, {blockKeys, false}} {
		deadline := time.Now().Add(30 * time.Second) // a busy machine can upset one try
		for failsInAPause(want.keys) != want.fails {
			require.True(t, time.Now().Before(deadline), "%s should fail: %t", want.keys[0], want.fails)
		}
	}
}
