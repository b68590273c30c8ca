package rediscache

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

const (
	minConnectTimeout = time.Second
	socketBufferBytes = 256 << 10
	// A call's deadline is extended by the time to send its bytes and those queued ahead at this rate, up to maxAllowance.
	slowestBytesPerSecond = 32 << 20
	maxAllowance          = time.Second
	// failuresToTrip is how many failures in a row close a connection.
	failuresToTrip = 3
)

// A use is the kind of command that a connection carries. GETs have their own connection, so that they neither queue
// behind SETs nor fail with them.
type use int

const (
	reading use = iota
	writing
	uses // how many there are
)

// connection is a pipelining client of one server. Its context ends when it is given up, and says why.
type connection struct {
	rueidis.Client
	settings *settings
	addr     string
	ctx      context.Context
	giveUp   context.CancelCauseFunc
	queued   atomic.Int64 // bytes
	failures atomic.Int32
	// refusesMGET is set by the first refusal. The next connection tries again.
	refusesMGET atomic.Bool
}

// connect returns a connection that must be closed.
func (s *settings) connect(ctx context.Context, addr string) (*connection, error) {
	c := &connection{settings: s, addr: addr}
	c.ctx, c.giveUp = context.WithCancelCause(ctx)
	// The deadline ends the whole connection, so that it covers the handshake, and is lifted after it.
	late := time.AfterFunc(s.connectTimeout(), func() { c.giveUp(errLate) })
	defer late.Stop()
	var err error
	c.Client, err = rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{addr}, Username: s.user, Password: s.password, SelectDB: s.database, TLSConfig: s.tlsFor(addr),
		DialCtxFn: c.dial, Dialer: net.Dialer{Timeout: s.connectTimeout()},
		ForceSingleClient: true, AlwaysPipelining: true, PipelineMultiplex: -1, BlockingPipeline: -1,
		DisableCache: true, DisableRetry: true,
		ReadBufferEachConn: socketBufferBytes, WriteBufferEachConn: socketBufferBytes,
	})
	if err != nil {
		c.giveUp(asLate(err))
		return nil, context.Cause(c.ctx)
	}
	return c, nil
}

func (s *settings) connectTimeout() time.Duration { return max(minConnectTimeout, s.timeout) }

// dial opens a socket that closes when the connection is given up, which fails all that wait on it at once.
func (c *connection) dial(_ context.Context, addr string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	socket, err := dialer.DialContext(c.ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	if config != nil {
		return tls.Client(socket, config), nil
	}
	return socket, nil
}

func (c *connection) close() {
	c.giveUp(nil)
	c.Close()
}

// ping checks that the server is quick enough to be of use.
func (c *connection) ping() error {
	ctx, cancel := context.WithTimeout(c.ctx, c.settings.timeout)
	defer cancel()
	return asLate(c.Do(ctx, c.B().Ping().Build()).NonRedisError())
}

// judge keeps the circuit breaker's count, from the last reply of an exchange. An error reply, such as a full server's,
// does not count as a failure.
func (c *connection) judge(last rueidis.RedisResult) {
	switch err := last.NonRedisError(); {
	case isReadOnly(last.Error()):
		c.giveUp(last.Error())
	case err == nil:
		c.failures.Store(0)
	case c.failures.Add(1) >= failuresToTrip:
		c.giveUp(asLate(err))
	}
}

// isReadOnly reports whether a server has become a replica. After a failover its name leads to the new primary.
func isReadOnly(err error) bool {
	refusal, ok := rueidis.IsRedisErr(err)
	return ok && strings.HasPrefix(refusal.Error(), "READONLY")
}
