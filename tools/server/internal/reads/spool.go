package reads

import (
	"fmt"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/internal/wire"
)

// leastSpoolShare of the limit is counted for even an empty spool, which bounds the open files.
const leastSpoolShare = 256

// spool is a reply in a temporary file. As a destination it never begins, since no client sees it until it is whole.
type spool struct {
	file     *iox.TempFile
	size     int64
	checksum uint32

	room           *downloads
	counted, limit int64
}

func newSpool(room *downloads, limit int64) (*spool, error) {
	file, err := iox.CreateTemp("", "cistern-scan-")
	if err != nil {
		return nil, errCannotSpool(err)
	}
	return &spool{file: file, room: room, limit: limit}, nil
}

// errCannotSpool does not wrap its cause, which could be taken for a fault of the table.
func errCannotSpool(cause error) error {
	return wire.Refuse(wire.Unavailable, "a HEAD or a Range needs a temporary file: %v", cause)
}

func (s *spool) Write(p []byte) (int, error) {
	needed := max(s.size+int64(len(p)), s.limit/leastSpoolShare)
	if needed > s.limit {
		return 0, wire.Refuse(wire.TooLarge, "the scan is over the limit of %d MiB for a HEAD or a Range: ask for less, or read it with a plain GET", s.limit>>20)
	}
	if !s.room.grow(needed-s.counted, s.limit) {
		return 0, wire.Refuse(wire.Busy, "the server is at its limit of %d MiB for scans that are read by ranges: try again", s.limit>>20)
	}
	s.counted = needed
	n, err := s.file.Write(p)
	if err != nil {
		return n, errCannotSpool(err)
	}
	s.size += int64(n)
	s.checksum = format.Checksum(s.checksum, p)
	return n, nil
}

func (*spool) Begun() bool          { return false }
func (*spool) Fail(err error) error { return err }

func (s *spool) Finish(last []byte) error {
	_, err := s.Write(last)
	return err
}

func (s *spool) etag() string { return fmt.Sprintf(`"%x-%08x"`, s.size, s.checksum) }

// close returns how many bytes it has counted.
func (s *spool) close() int64 {
	_ = s.file.Close() // its contents no longer matter
	return s.counted
}
