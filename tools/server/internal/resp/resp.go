// Package resp is the front end for Redis clients. The manual is docs/redis.md.
//
//	socket -> parser -> session: the token, and transactions -> batch: each table's keys at once -> replies -> socket
//
// A connection has one goroutine. It takes all the commands that have come, and answers them as one batch.
package resp

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

// acceptPause follows a failure to accept, such as a lack of file descriptors.
const acceptPause = 20 * time.Millisecond

// Config is what the front end shares with the others.
type Config struct {
	Settings *settings.Current
	Limits   *admission.Limits
	// ClientTimeout is how long a client may take to send a command, or to accept the next piece of a reply.
	ClientTimeout time.Duration
	// TLS is nil for none.
	TLS *tls.Config

	// Track is told what happens to each connection. It may close any that is not busy.
	Track func(*Conn, Event)
	// Observe times some commands that are alike. The table is nil if they are about none, and the error if they succeeded.
	Observe func(route string, t *settings.Table, err error, took time.Duration, count int)
	// Report is told of each error that is sent or ends a connection, but once of one that fails many commands in a row.
	Report func(Failure)
}

// Conn is a connection beneath any TLS, so closing it never waits for the client.
type Conn struct {
	net.Conn
	// isTaken is set while it has commands under way, and for good once a shutdown has closed it.
	isTaken atomic.Bool
}

// IsBusy reports whether it has commands under way. Asking costs a command less than telling Track would.
func (c *Conn) IsBusy() bool { return c.isTaken.Load() }

// Event is something that has happened to a connection.
type Event uint8

// The events.
const (
	Opened Event = iota
	Used         // it has been answered; this is not told again within useInterval
	Closed
)

const useInterval = 100 * time.Millisecond

// Failure is an error, with where it happened.
type Failure struct {
	Err error
	// Route, Table and Token are names from the server, never from the client. Each may be "".
	Route, Table, Token string
	Client              net.Addr
	// Connection is the number that CLIENT ID gives.
	Connection int
	// CutShort says that part of the reply had gone, so that the connection was closed.
	CutShort bool
}

// Server answers the connections of one listener.
type Server struct {
	Config
	started  time.Time
	keyspace atomic.Pointer[keyspace]

	// stopping ends when connections are to close between commands, and life when they are to close at once.
	stopping, life context.Context
	stop, end      context.CancelFunc
	sessions       sync.WaitGroup
}

// New returns a Server, which must be shut down.
func New(ctx context.Context, config Config) *Server {
	s := &Server{Config: config, started: time.Now()}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	s.stopping, s.stop = context.WithCancel(s.life)
	return s
}

// uptime reads only the monotonic clock, which takes half as long as time.Now.
func (s *Server) uptime() time.Duration { return time.Since(s.started) }

// Serve returns once the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			s.Report(Failure{Err: err, Client: listener.Addr()})
			time.Sleep(acceptPause)
			continue
		}
		session := s.newSession(conn)
		s.Track(session.conn, Opened)
		s.sessions.Go(session.serve)
	}
}

// Shutdown comes after Serve has returned. It closes each connection once that has no command under way. After
// the time to drain it closes the rest, and reports false.
func (s *Server) Shutdown(drain time.Duration) (inTime bool) {
	defer s.end()
	s.stop()
	cutOff := time.AfterFunc(drain, s.end)
	s.sessions.Wait()
	return cutOff.Stop() || drain == 0
}
