package testenv

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// Redis returns the URL of an empty Redis or, if that is not installed, of a fake.
func Redis(t testing.TB) string {
	t.Helper()
	if mustFake(t, "redis-server") {
		return "redis://" + miniredis.RunT(t).Addr()
	}
	return RedisServer(t, "").URL()
}

// RedisServer is servers.StartRedis until the test ends, for a test that inspects, pauses or kills the server.
func RedisServer(t testing.TB, password string, args ...string) *servers.Redis {
	t.Helper()
	Need(t, "redis-server")
	server, err := servers.StartRedis(t.Context(), password, args...)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

// RedisCluster is servers.StartRedisCluster until the test ends.
func RedisCluster(t testing.TB, password string) servers.RedisCluster {
	t.Helper()
	Need(t, "redis-server")
	cluster, err := servers.StartRedisCluster(t.Context(), password)
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	return cluster
}

// RedisDo runs a command that must succeed, and returns its reply.
func RedisDo(t testing.TB, server *servers.Redis, command ...string) any {
	t.Helper()
	reply, err := server.Do(t.Context(), command...)
	require.NoError(t, err)
	return reply
}
