package resp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

// session is one connection.
type session struct {
	server *Server
	// conn is beneath any TLS, so closing it never waits for the client.
	conn   net.Conn
	id     int
	socket socket
	parser parser
	out    replies
	// isTaken is set while it has commands under way, and for good once a shutdown has closed it.
	isTaken atomic.Bool

	// grant is what the password allows under the keyspace with a serial. It is nil for nothing.
	password string
	grant    *access.Grant
	serial   uint64

	name        string
	transaction *transaction // nil unless MULTI is open
	hasQuit     bool
}

var errQuit = errors.New("the client has quit")

func (s *Server) newSession(conn net.Conn) *session {
	// A count would tell one client of the others. This fits the integers of any language.
	id := 1 + rand.IntN(math.MaxInt32)
	session := &session{server: s, conn: conn, id: id}
	session.socket.conn = conn
	session.socket.timeout = s.ClientTimeout
	session.socket.claim = s.Limits.Memory.ClaimEveryByte(s.life)
	session.out.socket = &session.socket
	return session
}

func (s *session) serve() {
	defer s.server.Track(s.conn, Closed)
	defer s.conn.Close()
	defer s.socket.claim.End()
	defer context.AfterFunc(s.server.life, s.close)()
	defer context.AfterFunc(s.server.stopping, s.closeIfIdle)()
	defer func() {
		if cause := recover(); cause != nil {
			s.report(nil, cutShort{fmt.Errorf("panic: %v\n%s", cause, debug.Stack())})
		}
	}()
	if s.server.TLS != nil && !s.shakeHands() {
		return
	}
	held := s.server.Settings.Hold()
	s.follow(s.server.keyspaceOf(held))
	held.Release()
	s.end(s.converse())
}

func (s *session) close() { _ = s.conn.Close() } // the session's next read or write fails

func (s *session) closeIfIdle() {
	if s.isTaken.CompareAndSwap(false, true) {
		s.close()
	}
}

func (s *session) shakeHands() bool {
	secure := tls.Server(s.conn, s.server.TLS)
	ctx, cancel := context.WithTimeout(s.server.life, s.server.ClientTimeout)
	defer cancel()
	if err := secure.HandshakeContext(ctx); err != nil {
		s.report(nil, protocolError("TLS: "+err.Error()))
		return false
	}
	s.socket.conn = secure
	return true
}

// converse returns nil if the client has gone, or the server is stopping.
func (s *session) converse() error {
	for s.server.stopping.Err() == nil {
		if err := s.socket.makeRoom(); err != nil {
			return err
		}
		// Pools expect an idle connection to stay open, as Redis leaves it.
		if len(s.socket.unread()) > 0 || s.transaction != nil || s.grant == nil {
			s.socket.startDeadline()
		}
		if !s.socket.fill() || !s.isTaken.CompareAndSwap(false, true) {
			break
		}
		err := s.answerInput()
		s.isTaken.Store(false)
		if err != nil {
			return err
		}
	}
	return nil
}

// end says why the connection is closing, if the client can be told.
func (s *session) end(cause error) {
	if cause == nil {
		return
	}
	_, isCut := errors.AsType[cutShort](cause)
	if isCut || errors.Is(cause, ErrClientGone) {
		return // its command has reported it
	}
	if !errors.Is(cause, errQuit) {
		s.report(nil, cause)
		s.out.failure(cause)
	}
	if !errors.Is(cause, errHTTP) && s.out.flushIfOver(0) == nil {
		s.socket.linger()
	}
}

// follow brings the grant up to date with a reload.
func (s *session) follow(k *keyspace) {
	if s.serial != k.serial {
		s.serial = k.serial
		s.setGrant(k.settings.Tokens.Grant(s.password))
	}
}

func (s *session) setGrant(grant *access.Grant) {
	s.grant = grant
	s.socket.mayBacklog = grant != nil
}

// logIn leaves things as they were if the password is wrong.
func (s *session) logIn(k *keyspace, password []byte) error {
	grant := k.settings.Tokens.Grant(string(password))
	if grant == nil || len(password) > maxStrangerBytes {
		return errWrongPassword
	}
	s.password = string(password)
	s.setGrant(grant)
	return nil
}

// record counts calls that have been answered.
func (s *session) record(took time.Duration, calls ...call) {
	var reported error
	for i := range calls {
		c := &calls[i]
		var about *settings.Table
		if c.table != nil {
			about = c.table.Table
		}
		s.server.Observe(c.command.route, about, c.err, took)
		if c.err != nil && (reported == nil || c.err.Error() != reported.Error()) {
			s.report(c, c.err)
			reported = c.err
		}
	}
}

// report takes nil for an error that is not a call's.
func (s *session) report(c *call, err error) {
	f := Failure{Err: err, Route: "RESP", Client: s.conn.RemoteAddr(), Connection: s.id}
	_, f.CutShort = errors.AsType[cutShort](err)
	if s.grant != nil {
		f.Token = s.grant.Name
	}
	if c != nil {
		f.Route = c.command.route
		if c.table != nil {
			f.Table = c.table.Name
		}
	}
	s.server.Report(f)
}
