package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cistern/cistern/internal/wire"
)

// pieceBytes is the most that a client must accept within one ClientTimeout.
const pieceBytes = 64 << 10

// Stream is a reply's body. Each write has a deadline, so that a client that stops reading frees what it holds.
// The status and headers go with the first write: until then, a failure can still be an ordinary error reply.
type Stream struct {
	w           http.ResponseWriter
	control     http.ResponseController
	timeout     time.Duration
	contentType string
	status      int
	begun       bool
	err         error
}

// NewStream returns a Stream, which must end with Finish or Fail.
func (r Replier) NewStream(w http.ResponseWriter, contentType string) *Stream {
	return &Stream{
		w:           w,
		control:     *http.NewResponseController(w),
		timeout:     r.ClientTimeout,
		contentType: contentType,
		status:      http.StatusOK,
	}
}

// Begun reports whether the status has gone.
func (s *Stream) Begun() bool { return s.begun }

// Write keeps nothing of p. After a failure, every call returns the same error.
func (s *Stream) Write(p []byte) (int, error) {
	s.begin()
	for piece := range slices.Chunk(p, pieceBytes) {
		err := s.withDeadline(func() error {
			_, err := s.w.Write(piece)
			return err
		})
		if err != nil {
			return 0, err
		}
	}
	return len(p), s.err
}

// Flush sends what has been written, without waiting for more.
func (s *Stream) Flush() error {
	s.begin()
	return s.withDeadline(s.control.Flush)
}

func (s *Stream) begin() {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", s.contentType)
		s.w.Header().Set("X-Content-Type-Options", "nosniff")
		s.w.WriteHeader(s.status)
	}
}

// withDeadline lifts the deadline afterwards, or HTTP/2 would end a stream that is only waiting for the store.
// A writer with no deadlines, such as a test's recorder, has no client to wait for.
func (s *Stream) withDeadline(write func() error) error {
	if s.err != nil {
		return s.err
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(s.timeout))
	if err := write(); err != nil {
		s.err = Refuse(StatusClientGone, wire.Unavailable, "the client has stopped reading: %v", err)
		return s.err
	}
	_ = s.control.SetWriteDeadline(time.Time{})
	return nil
}

// Finish writes the last bytes, and gives what the handler is to return. If they are the only ones, the reply says
// how long it is, which clients read faster than chunks.
func (s *Stream) Finish(last []byte) error {
	if !s.begun {
		s.w.Header()["Content-Length"] = []string{strconv.Itoa(len(last))}
	}
	if _, err := s.Write(last); err != nil {
		return s.Fail(err)
	}
	return nil
}

// Fail takes a handler's failure, and gives what the handler is to return.
func (s *Stream) Fail(err error) error {
	err = cmp.Or(s.err, err)
	if !s.begun {
		return err
	}
	_ = s.Flush() // the client may learn the cause from what was written last
	return CutShort(fmt.Errorf("after the reply began: %w", err))
}
