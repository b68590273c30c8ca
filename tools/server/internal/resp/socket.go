package resp

import (
	"crypto/tls"
	"io"
	"net"
	"time"

	"github.com/cistern/cistern/internal/tiers"
)

const (
	firstInputBytes = 16 << 10
	// An input buffer of over freeInputBytes is claimed, and lasts only as long as the command that needs it.
	freeInputBytes = 64 << 10
	// lingerFor is how long a client has to read the last reply, before what it has sent since resets the connection.
	lingerFor = 500 * time.Millisecond
)

// socket is a connection's bytes, above any TLS. It is for one goroutine.
type socket struct {
	// conn is duplex, or TLS over it.
	conn   net.Conn
	duplex duplex

	// input has bytes that have not been used, from start to end.
	input        []byte
	start, end   int
	inputClaimed tiers.Holding
	hasDeadline  bool
}

// unread lends the input until the next fill.
func (s *socket) unread() []byte { return s.input[s.start:s.end] }

func (s *socket) consume(bytes int) { s.start += bytes }

// makeRoom must come before each fill. It fails if the budget cannot cover a long command.
func (s *socket) makeRoom() error {
	unread := s.unread()
	size := len(s.input)
	switch {
	case size > freeInputBytes && len(unread) < freeInputBytes:
		size = freeInputBytes
	case len(unread) == size, s.end == size && size < freeInputBytes:
		size = max(2*size, firstInputBytes)
	}
	if size != len(s.input) {
		// Twice the size allows for the buffer that is left behind, and for the copy that ECHO makes.
		if err := s.inputClaimed.Resize(s.duplex.claim, 2*int64(max(size-freeInputBytes, 0)), false); err != nil {
			return err
		}
		s.input = make([]byte, size)
	} else if s.start == 0 {
		return nil
	}
	s.start = 0
	s.end = copy(s.input, unread)
	return nil
}

// fill waits for more input. It reports false if the client has gone, or has missed its deadline.
func (s *socket) fill() bool {
	read, err := s.conn.Read(s.input[s.end:])
	s.end += read
	return read > 0 || err == nil
}

// startDeadline gives the client one timeout to send what it owes, unless that is already running.
func (s *socket) startDeadline() {
	if !s.hasDeadline {
		s.hasDeadline = true
		_ = s.conn.SetReadDeadline(time.Now().Add(s.duplex.timeout)) // it fails only if the next read will
	}
}

func (s *socket) liftDeadline() {
	if s.hasDeadline {
		s.hasDeadline = false
		_ = s.conn.SetReadDeadline(time.Time{})
	}
}

// write keeps nothing of the bytes.
func (s *socket) write(bytes []byte) error {
	if _, err := s.conn.Write(bytes); err != nil {
		return ErrClientGone
	}
	return nil
}

// linger ends the replies, and drops what the client is still sending.
func (s *socket) linger() {
	beneath := s.duplex.Conn
	_ = beneath.SetDeadline(time.Now().Add(lingerFor))
	if secure, ok := s.conn.(*tls.Conn); ok {
		_ = secure.CloseWrite() // as below
	}
	if half, ok := beneath.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.CopyN(io.Discard, beneath, maxBacklogBytes) // however it ends, the connection is closed next
	}
}
