package rediscache_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
)

const skipped = "is skipped until it recovers"

// requireTrips makes a call, which must fail, until it fails without waiting for the server.
func requireTrips(t *testing.T, call func() error) {
	t.Helper()
	require.Eventually(t, func() bool {
		err := call()
		return assert.Error(t, err) && strings.Contains(err.Error(), skipped)
	}, time.Minute, time.Millisecond)
}

func get(t *testing.T, cache *rediscache.Cache, keys ...string) func() error {
	return func() error {
		_, err := cache.Get(t.Context(), keys)
		return err
	}
}

func set(t *testing.T, cache *rediscache.Cache) func() error {
	keys, values := blocks("set", 3)
	return func() error { return cache.Set(t.Context(), keys, values) }
}

func TestAnOutageIsSkippedAndThenRecoveredFrom(t *testing.T) {
	for name, outage := range map[string]struct{ begin, end func(*servers.Redis) error }{
		"killed": {
			func(r *servers.Redis) error { r.Stop(); return nil },
			func(r *servers.Redis) error { return r.Restart(t.Context()) },
		},
		"paused": {(*servers.Redis).Pause, (*servers.Redis).Resume},
	} {
		t.Run(name, func(t *testing.T) {
			server := testenv.RedisServer(t, "")
			require.NoError(t, outage.begin(server))
			cache := open(t, server.URL())
			require.ErrorContains(t, get(t, cache, "a")(), server.Addr)
			require.NoError(t, outage.end(server))
			requireWorksSoon(t, cache)

			require.NoError(t, outage.begin(server))
			requireTrips(t, get(t, cache, "a"))
			requireTrips(t, set(t, cache))
			require.NoError(t, outage.end(server))
			requireWorksSoon(t, cache)
		})
	}
}

func TestAServerThatStaysSlowStaysSkipped(t *testing.T) {
	link, err := servers.StartLink(testenv.RedisServer(t, "").Addr, 50*time.Millisecond, 0)
	require.NoError(t, err)
	t.Cleanup(link.Stop)
	call := get(t, open(t, "redis://"+link.Addr+"?timeout=10ms"), "a")
	requireTrips(t, call)
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(time.Millisecond) {
		require.ErrorContains(t, call(), skipped)
	}
}

// alias is an address that leads each new connection to whatever server it names by then, as a DNS name does.
func alias(t *testing.T, server *atomic.Pointer[servers.Redis]) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if target, err := net.Dial("tcp", server.Load().Addr); err == nil {
				go relay(client, target)
				go relay(target, client)
			}
		}
	}()
	return listener.Addr().String()
}

func TestSetsFollowAFailoverThatLeavesTheOldPrimaryUp(t *testing.T) {
	old, heir := testenv.RedisServer(t, ""), testenv.RedisServer(t, "")
	var primary atomic.Pointer[servers.Redis]
	primary.Store(old)
	cache := open(t, "redis://"+alias(t, &primary)+forBulk)
	requireWorksSoon(t, cache)

	host, port, err := net.SplitHostPort(heir.Addr)
	require.NoError(t, err)
	testenv.RedisDo(t, old, "REPLICAOF", host, port)
	primary.Store(heir)
	require.Eventually(t, func() bool { return set(t, cache)() == nil }, time.Minute, 10*time.Millisecond)
	assert.EqualValues(t, 3, testenv.RedisDo(t, heir, "DBSIZE"))
}

func TestStalledSetsDoNotHoldUpGets(t *testing.T) {
	server := testenv.RedisServer(t, "")
	cache := open(t, server.URL()+"?timeout=300ms")
	requireWorksSoon(t, cache)
	testenv.RedisDo(t, server, "CLIENT", "PAUSE", "600000", "WRITE")
	requireTrips(t, set(t, cache))
	assert.Eventually(t, func() bool { return set(t, cache)() != nil && get(t, cache, "a")() == nil }, time.Minute, time.Millisecond)
}

func TestCloseEndsCallsAndGoroutines(t *testing.T) {
	server := testenv.RedisServer(t, "")
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	connected := open(t, server.URL()+"?timeout=1h")
	requireWorksSoon(t, connected)
	require.NoError(t, server.Pause())
	for _, cache := range []*rediscache.Cache{connected, open(t, server.URL()+"?timeout=1h")} {
		done := make(chan error)
		go func() { done <- get(t, cache, "a")() }()
		time.Sleep(20 * time.Millisecond)
		require.NoError(t, cache.Close())
		require.ErrorIs(t, <-done, reader.ErrClosed)
	}
}

func TestACluster(t *testing.T) {
	cluster := testenv.RedisCluster(t, "hunter2")
	keys, values := blocks("a", 90)
	keys[0], keys[1] = "a {tag} picks the slot", "an empty {} one does {not}"
	require.NoError(t, open(t, cluster.URL()+forBulk).Set(t.Context(), keys, values))
	onLast := int(testenv.RedisDo(t, cluster[2], "DBSIZE").(int64))
	require.Positive(t, onLast)
	requireHitsSoon := func(t *testing.T, cache *rediscache.Cache, want int, message string) {
		t.Helper()
		require.Eventually(t, func() bool {
			got, err := cache.Get(t.Context(), keys)
			return hits(t, values, got) == want && strings.Contains(fmt.Sprint(err), message)
		}, time.Minute, 10*time.Millisecond)
	}

	t.Run("is shared", func(t *testing.T) { checkSharing(t, cluster.URL()+forBulk) })

	t.Run("follows a slot that moves", func(t *testing.T) {
		cache := open(t, cluster.URL()+forBulk)
		requireWorksSoon(t, cache)
		var key, slot string
		for i := 0; key == "" || testenv.RedisDo(t, cluster[0], "CLUSTER", "COUNTKEYSINSLOT", slot) != int64(0); i++ {
			if _, err := cluster[0].Do(t.Context(), "GET", fmt.Sprint("cistern:", i)); err == nil {
				key, slot = fmt.Sprint(i), fmt.Sprint(testenv.RedisDo(t, cluster[0], "CLUSTER", "KEYSLOT", fmt.Sprint("cistern:", i)))
			}
		}
		heir := testenv.RedisDo(t, cluster[1], "CLUSTER", "MYID").(string)
		for _, i := range []int{1, 0, 2} {
			testenv.RedisDo(t, cluster[i], "CLUSTER", "SETSLOT", slot, "NODE", heir)
		}
		require.ErrorContains(t, get(t, cache, key)(), "MOVED")
		require.Eventually(t, func() bool { return get(t, cache, key)() == nil }, time.Minute, 10*time.Millisecond)
	})

	t.Run("skips only a hung node", func(t *testing.T) {
		cache := open(t, cluster.URL())
		requireWorksSoon(t, cache)
		require.NoError(t, cluster[2].Pause())
		requireHitsSoon(t, cache, len(keys)-onLast, cluster[2].Addr+" "+skipped)
		require.NoError(t, cluster[2].Resume())
		requireHitsSoon(t, cache, len(keys), "")
	})

	t.Run("is found by another seed", func(t *testing.T) {
		cluster[2].Stop()
		got, err := open(t, cluster[2].URL()+forBulk+"&addr="+cluster[1].Addr).Get(t.Context(), keys)
		require.ErrorContains(t, err, skipped)
		assert.Equal(t, len(keys)-onLast, hits(t, values, got))
	})
}
