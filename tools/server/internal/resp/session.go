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
	"time"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

// session is one connection.
type session struct {
	server *Server
	conn   *Conn
	id     int
	socket socket
	parser parser
	out    replies
	// claim covers all that the connection holds between batches, beyond freeInputBytes.
	claim *tiers.Claim
	// nextUse is the server's uptime from which Track is to be told again that the connection is in use.
	nextUse time.Duration

	// grant is what the password allows under the keyspace with a serial. It is nil for nothing.
	password string
	grant    *access.Grant
	serial   uint64

	name        string
	transaction *transaction // nil unless MULTI is open
	hasQuit     bool
}

// errQuit ends a connection in good order, after QUIT or at a shutdown.
var errQuit = errors.New("the connection is to close")

func (s *Server) newSession(conn net.Conn) *session {
	// A count would tell one client of the others. This fits the integers of any language.
	id := 1 + rand.IntN(math.MaxInt32)
	session := &session{server: s, conn: &Conn{Conn: conn}, id: id}
	session.claim = s.Limits.Memory.ClaimEveryByte(s.life)
	session.socket.duplex = duplex{Conn: conn, direct: newDirect(conn), timeout: s.ClientTimeout, claim: session.claim}
	session.socket.conn = &session.socket.duplex
	session.out.socket = &session.socket
	return session
}

func (s *session) serve() {
	defer s.server.Track(s.conn, Closed)
	defer s.close()
	defer s.claim.End()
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
	if s.conn.isTaken.CompareAndSwap(false, true) {
		s.close()
	}
}

func (s *session) shakeHands() bool {
	secure := tls.Server(s.socket.conn, s.server.TLS)
	ctx, cancel := context.WithTimeout(s.server.life, s.server.ClientTimeout)
	defer cancel()
	if err := secure.HandshakeContext(ctx); err != nil {
		s.report(nil, protocolError("TLS: "+err.Error()))
		return false
	}
	s.socket.conn = secure
	return true
}

// converse returns nil if there is no one left to tell why it has ended.
func (s *session) converse() error {
	for s.server.stopping.Err() == nil {
		if err := s.socket.makeRoom(); err != nil {
			return err
		}
		// Pools expect an idle connection to stay open, as Redis leaves it.
		if len(s.socket.unread()) > 0 || s.transaction != nil || s.grant == nil {
			s.socket.startDeadline()
		}
		if !s.socket.fill() || !s.conn.isTaken.CompareAndSwap(false, true) {
			return nil
		}
		err := s.answerInput()
		s.conn.isTaken.Store(false)
		if err != nil {
			return err
		}
	}
	return errQuit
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
	s.socket.duplex.isStranger = grant == nil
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

// record counts calls that have just been answered. It takes the server's uptime at their start.
func (s *session) record(began time.Duration, calls ...call) {
	now := s.server.uptime()
	if now >= s.nextUse {
		s.nextUse = now + useInterval
		s.server.Track(s.conn, Used)
	}
	for len(calls) > 0 {
		c := &calls[0]
		alike := 1
		for alike < len(calls) && c.isLike(&calls[alike]) {
			alike++
		}
		var about *settings.Table
		if c.table != nil {
			about = c.table.Table
		}
		s.server.Observe(c.command.route, about, c.err, now-began, alike)
		if c.err != nil {
			s.report(c, c.err)
		}
		calls = calls[alike:]
	}
}

// isLike reports whether two calls have the same command, table and outcome.
func (c *call) isLike(other *call) bool {
	if c.command != other.command || c.table != other.table || (c.err == nil) != (other.err == nil) {
		return false
	}
	return c.err == nil || c.err.Error() == other.err.Error()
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
