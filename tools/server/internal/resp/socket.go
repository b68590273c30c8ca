package resp

import (
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/tiers"
)

const (
	firstInputBytes = 16 << 10
	// An input buffer of over freeInputBytes is claimed, and lasts only as long as the command that needs it.
	freeInputBytes = 64 << 10
	// pieceBytes is the most that a client must accept within one timeout.
	pieceBytes = 64 << 10
	// maxBacklogBytes of commands are taken from a client that is not yet reading its replies.
	maxBacklogBytes   = 32 << 20
	backlogPieceBytes = 64 << 10
	// A write that has lasted stallAfter has been noticed.
	stallAfter = 50 * time.Millisecond
	// lingerFor is how long a client has to read the last reply, before what it has sent since resets the connection.
	lingerFor = 500 * time.Millisecond
)

// socket is a connection's bytes. Its methods are for one goroutine.
//
// Most clients send a whole pipeline before they read any reply. If the server stopped reading while a write waited, both
// would wait for ever. So a watchdog takes over a write that stalls: it sets the deadline, and reads on into a backlog.
// A write that does not stall costs no timer and no goroutine.
type socket struct {
	conn    net.Conn
	timeout time.Duration
	// claim covers all that the connection holds beyond freeInputBytes.
	claim *tiers.Claim

	// input has bytes that have not been used, from start to end.
	input        []byte
	start, end   int
	inputClaimed tiers.Holding
	readDeadline time.Time

	// The watchdog has the backlog during a write. mayBacklog is false for a client that has not given the password.
	backlog        [][]byte
	backlogClaimed tiers.Holding
	mayBacklog     bool

	mu                 sync.Mutex
	watchdog           *time.Timer
	isWatched, writing bool
	// takenOver is closed when the watchdog has stopped reading. It is nil unless that has taken over the write.
	takenOver chan struct{}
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
		if err := s.inputClaimed.Resize(s.claim, 2*int64(max(size-freeInputBytes, 0)), false); err != nil {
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

// fill waits for more input, and may add none. It reports false if the client has gone, or has missed its deadline.
func (s *socket) fill() bool {
	if len(s.backlog) > 0 {
		s.fillFromBacklog()
		return true
	}
	read, err := s.conn.Read(s.input[s.end:])
	s.end += read
	return read > 0 || err == nil
}

func (s *socket) fillFromBacklog() {
	copied := copy(s.input[s.end:], s.backlog[0])
	s.end += copied
	s.backlog[0] = s.backlog[0][copied:]
	if len(s.backlog[0]) == 0 {
		s.backlog = slices.Delete(s.backlog, 0, 1)
		s.backlogClaimed.Shrink(backlogPieceBytes)
	}
}

// startDeadline gives the client one timeout to send what it owes, unless that is already running.
func (s *socket) startDeadline() {
	if s.readDeadline.IsZero() {
		s.readDeadline = time.Now().Add(s.timeout)
		_ = s.conn.SetReadDeadline(s.readDeadline) // it fails only if the next read will
	}
}

func (s *socket) liftDeadline() {
	if !s.readDeadline.IsZero() {
		s.readDeadline = time.Time{}
		_ = s.conn.SetReadDeadline(s.readDeadline)
	}
}

// write keeps nothing of the bytes.
func (s *socket) write(bytes []byte) error {
	for piece := range slices.Chunk(bytes, pieceBytes) {
		s.beginWrite()
		_, err := s.conn.Write(piece)
		s.endWrite()
		if err != nil {
			return ErrClientGone
		}
	}
	return nil
}

func (s *socket) beginWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writing = true
	switch {
	case s.watchdog == nil:
		s.watchdog = time.AfterFunc(stallAfter, s.watch)
	case !s.isWatched:
		s.watchdog.Reset(stallAfter)
	}
	s.isWatched = true
}

func (s *socket) endWrite() {
	s.mu.Lock()
	takenOver := s.takenOver
	s.takenOver = nil
	s.writing = false
	s.mu.Unlock()
	if takenOver != nil {
		_ = s.conn.SetReadDeadline(time.Unix(1, 0)) // this ends the watchdog's read
		<-takenOver
		_ = s.conn.SetReadDeadline(s.readDeadline)
		_ = s.conn.SetWriteDeadline(time.Time{})
	}
}

// watch is the watchdog. It cannot tell a write that has stalled from one that has just begun, and need not.
func (s *socket) watch() {
	s.mu.Lock()
	s.isWatched = false
	if !s.writing {
		s.mu.Unlock()
		return
	}
	done := make(chan struct{})
	defer close(done)
	s.takenOver = done
	_ = s.conn.SetWriteDeadline(time.Now().Add(s.timeout))
	s.mu.Unlock()
	for s.mayBacklog && s.extendBacklog() {
	}
}

// extendBacklog reads once, and reports whether to go on. The session's own read will meet any lasting error again.
func (s *socket) extendBacklog() bool {
	last := len(s.backlog) - 1
	if last < 0 || len(s.backlog[last]) == cap(s.backlog[last]) {
		claimed := s.backlogClaimed.Bytes + backlogPieceBytes
		if claimed > maxBacklogBytes || s.backlogClaimed.Resize(s.claim, claimed, true) != nil {
			return false
		}
		s.backlog = append(s.backlog, make([]byte, 0, backlogPieceBytes))
		last++
	}
	piece := s.backlog[last]
	read, err := s.conn.Read(piece[len(piece):cap(piece)])
	s.backlog[last] = piece[:len(piece)+read]
	return err == nil
}

// linger ends the replies, and drops what the client is still sending.
func (s *socket) linger() {
	_ = s.conn.SetDeadline(time.Now().Add(lingerFor))
	if half, ok := s.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.CopyN(io.Discard, s.conn, maxBacklogBytes) // however it ends, the connection is closed next
	}
}
