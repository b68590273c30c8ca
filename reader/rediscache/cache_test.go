package rediscache_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
)

// forBulk is for tests in which a loaded machine must not look like a slow server.
const forBulk = "?timeout=1m"

var _ reader.SharedCache = (*rediscache.Cache)(nil)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, url string) *rediscache.Cache {
	cache, err := rediscache.Open(url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cache.Close()) })
	return cache
}

func blocks(file string, n int) (keys []string, values [][]byte) {
	for i := range n {
		key := fmt.Sprintf("data/0-id/%s:%d:16384", file, i<<14)
		keys, values = append(keys, key), append(values, bytes.Repeat([]byte(key+"\r\n"), 1000)[:16<<10])
	}
	return keys, values
}

// hits counts the values that came, each of which must be right.
func hits(t *testing.T, want, got [][]byte) (n int) {
	assert.Len(t, got, len(want))
	for i := range got {
		if got[i] != nil {
			assert.True(t, bytes.Equal(want[i], got[i]), "value %d", i)
			n++
		}
	}
	return n
}

func requireWorksSoon(t *testing.T, cache *rediscache.Cache) {
	t.Helper()
	keys, values := blocks("soon", 30)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		require.NoError(c, cache.Set(t.Context(), keys, values))
		got, err := cache.Get(t.Context(), keys)
		require.NoError(c, err)
		require.Equal(c, len(keys), hits(t, values, got))
	}, time.Minute, 10*time.Millisecond)
}

// checkSharing has many goroutines fill one cache, and read through another from its very first call.
func checkSharing(t *testing.T, url string) {
	filler := open(t, url)
	var group errgroup.Group
	for file := range 8 {
		group.Go(func() error {
			keys, values := blocks(fmt.Sprint(file), 101)
			if err := filler.Set(t.Context(), keys[1:], values[1:]); err != nil {
				return err
			}
			got, err := open(t, url).Get(t.Context(), keys)
			assert.Nil(t, got[0])
			assert.Equal(t, 100, hits(t, values, got))
			return err
		})
	}
	require.NoError(t, group.Wait())
}

func TestASingleServerIsShared(t *testing.T) { checkSharing(t, testenv.Redis(t)+forBulk) }

func TestTLSChecksTheCertificate(t *testing.T) {
	trustRoot(t)
	pair, err := tls.LoadX509KeyPair(certificate(t, "127.0.0.1", false))
	require.NoError(t, err)
	server, err := miniredis.RunTLS(&tls.Config{Certificates: []tls.Certificate{pair}})
	require.NoError(t, err)
	t.Cleanup(server.Close)

	checkSharing(t, "rediss://"+server.Addr()+forBulk)
	_, err = open(t, "rediss://localhost:"+server.Port()+forBulk).Get(t.Context(), []string{"a"})
	require.ErrorContains(t, err, "certificate")
}

func TestEntriesHaveAPrefixAndExpireHoweverOftenRead(t *testing.T) {
	server := testenv.RedisServer(t, "")
	for query, ttl := range map[string]time.Duration{forBulk: 24 * time.Hour, forBulk + "&ttl=90m": 90 * time.Minute} {
		cache := open(t, server.URL()+query)
		require.NoError(t, cache.Set(t.Context(), []string{"a"}, [][]byte{[]byte("value")}))
		assert.InDelta(t, ttl.Seconds(), testenv.RedisDo(t, server, "TTL", "cistern:a"), 60)

		testenv.RedisDo(t, server, "EXPIRE", "cistern:a", "600")
		got, err := cache.Get(t.Context(), []string{"a"})
		require.NoError(t, err)
		assert.Equal(t, "value", string(got[0]))
		assert.LessOrEqual(t, testenv.RedisDo(t, server, "TTL", "cistern:a"), int64(600))
	}
}

func TestOddCalls(t *testing.T) {
	cache := open(t, testenv.Redis(t)+forBulk)
	keys, values := []string{"empty", "largest", "too large"}, [][]byte{{}, make([]byte, 1<<20), make([]byte, 1<<20+1)}
	require.NoError(t, cache.Set(t.Context(), keys, values))
	got, err := cache.Get(t.Context(), keys)
	require.NoError(t, err)
	assert.Equal(t, 2, hits(t, values, got))
	assert.Nil(t, got[2])

	require.NoError(t, cache.Set(t.Context(), nil, nil))
	require.ErrorIs(t, cache.Set(t.Context(), keys, nil), reader.ErrInvalid)
	require.NoError(t, cache.Close())
	got, err = cache.Get(t.Context(), keys)
	require.ErrorIs(t, err, reader.ErrClosed)
	assert.Zero(t, hits(t, values, got))
}

func TestPasswordsUsersAndDatabases(t *testing.T) {
	const password = "hunter2/@?#%"
	server := testenv.RedisServer(t, password)
	testenv.RedisDo(t, server, "ACL", "SETUSER", "app", "on", ">secret", "~cistern:*", "+get", "+set", "+select")
	requireWorksSoon(t, open(t, "redis://app:secret@"+server.Addr+"/3"))
	assert.EqualValues(t, 0, testenv.RedisDo(t, server, "DBSIZE"))
	requireWorksSoon(t, open(t, server.URL()))
	requireWorksSoon(t, open(t, strings.Replace(server.URL(), "//:", "//", 1)))

	for userinfo, message := range map[string]string{"": "NOAUTH", ":hunter2@": "WRONGPASS"} {
		_, err := open(t, "redis://"+userinfo+server.Addr+forBulk).Get(t.Context(), []string{"a"})
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAPasswordThatTheServerQuotesIsHidden(t *testing.T) {
	server := miniredis.RunT(t)
	server.SetError("ERR unknown command, with args beginning with: 'hunter2'")
	_, err := open(t, "redis://:hunter2@"+server.Addr()+forBulk).Get(t.Context(), []string{"a"})
	require.ErrorContains(t, err, "with args beginning with: '[hidden]'")
}

func TestMalformedURLsAreRefusedWithoutThePassword(t *testing.T) {
	for url, message := range map[string]string{
		"":                                   "a Redis URL is",
		"127.0.0.1:1":                        "a Redis URL is",
		"http://:hunter2@127.0.0.1:1":        "a Redis URL is",
		"redis://:hunter2%@127.0.0.1:1":      "escaped",
		"redis://:1/hunter2@127.0.0.1:1":     "escaped",
		"redis://u:1?hunter2@127.0.0.1:1":    "escaped",
		"redis://u:1#hunter2@127.0.0.1:1":    "escaped",
		"redis://:hunter2@":                  "HOST:PORT",
		"redis://127.0.0.1:65536":            "65535",
		"redis://127.0.0.1:1/hunter2":        "database",
		"redis://127.0.0.1:1?ttl=0":          "ttl in",
		"redis://127.0.0.1:1?ttl=1h&ttl=2h":  "ttl in",
		"redis://127.0.0.1:1?timeout=5":      "timeout in",
		"redis://127.0.0.1:1?addr=:hunter2":  "HOST:PORT",
		"redis://127.0.0.1:1?secret=hunter2": `no setting "secret"`,
	} {
		_, err := rediscache.Open(url)
		require.ErrorIs(t, err, reader.ErrInvalid, url)
		require.ErrorContains(t, err, message, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestRefusalsDoNotStopGets(t *testing.T) {
	server := testenv.RedisServer(t, "", "--maxmemory-policy", "noeviction")
	cache := open(t, server.URL()+forBulk)
	keys, values := blocks("a", 3)
	require.NoError(t, cache.Set(t.Context(), keys[1:], values[1:]))
	testenv.RedisDo(t, server, "LPUSH", "cistern:"+keys[0], "a list")
	testenv.RedisDo(t, server, "CONFIG", "SET", "maxmemory", "1")
	for range 10 {
		require.ErrorContains(t, cache.Set(t.Context(), keys, values), "OOM")
		got, err := cache.Get(t.Context(), keys)
		require.NoError(t, err) // MGET takes a list for a miss
		assert.Equal(t, 2, hits(t, values, got))
		require.ErrorContains(t, get(t, cache, keys[0])(), "WRONGTYPE")
	}

	testenv.RedisDo(t, server, "CONFIG", "SET", "maxmemory", "0")
	require.NoError(t, cache.Set(t.Context(), keys, values))
	got, err := cache.Get(t.Context(), keys)
	require.NoError(t, err)
	assert.Equal(t, 3, hits(t, values, got))
}

func TestCallersThatGiveUpTripNothingAndGetTheirBuffersBack(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+forBulk)
	requireWorksSoon(t, cache)
	require.NoError(t, server.Pause())
	keys, values := blocks("a", 200)
	for range 5 {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := cache.Get(ctx, keys)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		cancel()

		_, lent := blocks("a", len(keys))
		ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
		require.ErrorIs(t, cache.Set(ctx, keys, lent), context.DeadlineExceeded)
		cancel()
		for _, value := range lent {
			clear(value)
		}
	}
	require.NoError(t, server.Resume())
	require.NoError(t, cache.Set(t.Context(), []string{"behind the others"}, [][]byte{nil}))
	got, err := cache.Get(t.Context(), keys)
	require.NoError(t, err)
	assert.Positive(t, hits(t, values, got))
}
