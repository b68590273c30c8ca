//go:build unix

package resp

import (
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/cistern/cistern/internal/raw"
)

// direct makes a TCP connection's system calls itself, to learn that a write would wait before it does.
type direct struct {
	conn syscall.RawConn
	// The functions are made once, and keep their arguments and results here, so that a call allocates nothing.
	tryRead, tryWrite func(fd uintptr) (isDone bool)
	bytes             []byte
	count             int
	err               error
}

// newDirect returns nil for any other connection.
func newDirect(conn net.Conn) *direct {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return nil
	}
	system, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	d := &direct{conn: system}
	d.tryRead = func(fd uintptr) bool {
		d.count, d.err = raw.ReadNow(fd, d.bytes)
		return !errors.Is(d.err, syscall.EAGAIN)
	}
	d.tryWrite = func(fd uintptr) bool {
		d.count, d.err = raw.WriteNow(fd, d.bytes)
		return true
	}
	return d
}

// read is the connection's own Read.
func (d *direct) read(into []byte) (int, error) {
	d.bytes = into
	err := d.conn.Read(d.tryRead)
	d.bytes = nil
	switch {
	case err != nil:
		return 0, err
	case errors.Is(d.err, syscall.EINTR):
		return d.read(into)
	case d.err != nil:
		return 0, d.err
	case d.count == 0:
		return 0, io.EOF
	default:
		return d.count, nil
	}
}

// writeWhatFits leaves any error for an ordinary write to meet.
func (d *direct) writeWhatFits(bytes []byte) (written int) {
	d.bytes = bytes
	err := d.conn.Write(d.tryWrite)
	d.bytes = nil
	if err != nil || d.err != nil {
		return 0
	}
	return d.count
}
