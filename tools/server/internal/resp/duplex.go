package resp

import (
	"net"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/tiers"
)

const (
	// pieceBytes is the most that a client must accept within one timeout.
	pieceBytes = 64 << 10
	// maxBacklogBytes of commands are taken from a client that is not yet reading its replies.
	maxBacklogBytes   = 32 << 20
	backlogPieceBytes = 64 << 10
)

// duplex is a connection that goes on reading while a write waits. It is for one goroutine.
//
// Most clients send a whole pipeline before they read any reply, so they and the server would otherwise wait for each other.
type duplex struct {
	net.Conn
	direct  *direct // nil if the connection has none
	timeout time.Duration
	claim   *tiers.Claim

	// writer's memory is claimed while a write waits. It may be nil.
	writer *pipeline
	// isStranger says that the client has not given the password, and so is not worth waiting for.
	isStranger bool

	// backlog was read during a write.
	backlog        [][]byte
	backlogClaimed tiers.Holding
	readDeadline   time.Time
}

func (d *duplex) SetReadDeadline(deadline time.Time) error {
	d.readDeadline = deadline
	return d.Conn.SetReadDeadline(deadline)
}

func (d *duplex) Read(into []byte) (int, error) {
	for len(d.backlog) > 0 {
		copied := copy(into, d.backlog[0])
		d.backlog[0] = d.backlog[0][copied:]
		if len(d.backlog[0]) == 0 {
			d.backlog = slices.Delete(d.backlog, 0, 1)
			d.backlogClaimed.Shrink(backlogPieceBytes)
		}
		if copied > 0 {
			return copied, nil
		}
	}
	if d.direct == nil {
		return d.Conn.Read(into)
	}
	return d.direct.read(into)
}

// Write costs no timer and no goroutine unless it has to wait.
func (d *duplex) Write(bytes []byte) (written int, _ error) {
	if d.direct != nil {
		written = d.direct.writeWhatFits(bytes)
	}
	if written == len(bytes) {
		return written, nil
	}
	if d.isStranger && d.direct != nil {
		return written, ErrClientGone
	}
	var waiting tiers.Holding
	if err := waiting.Resize(d.claim, d.writer.unclaimedBytes(), false); err != nil {
		return written, err
	}
	defer waiting.Release()
	if !d.isStranger {
		defer d.startBacklog()()
	}
	for piece := range slices.Chunk(bytes[written:], pieceBytes) {
		_ = d.SetWriteDeadline(time.Now().Add(d.timeout)) // it fails only if the write will
		if _, err := d.Conn.Write(piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, d.SetWriteDeadline(time.Time{})
}

// startBacklog reads on another goroutine, which has the backlog until stop returns.
func (d *duplex) startBacklog() (stop func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for d.extendBacklog() {
		}
	}()
	return func() {
		_ = d.Conn.SetReadDeadline(time.Unix(1, 0)) // this ends the read
		<-done
		_ = d.Conn.SetReadDeadline(d.readDeadline)
	}
}

// extendBacklog reads once, and reports whether to go on. A later Read will meet any lasting error again.
func (d *duplex) extendBacklog() bool {
	last := len(d.backlog) - 1
	if last < 0 || len(d.backlog[last]) == cap(d.backlog[last]) {
		claimed := d.backlogClaimed.Bytes + backlogPieceBytes
		if claimed > maxBacklogBytes || d.backlogClaimed.Resize(d.claim, claimed, true) != nil {
			return false
		}
		d.backlog = append(d.backlog, make([]byte, 0, backlogPieceBytes))
		last++
	}
	piece := d.backlog[last]
	read, err := d.Conn.Read(piece[len(piece):cap(piece)])
	d.backlog[last] = piece[:len(piece)+read]
	return err == nil
}
