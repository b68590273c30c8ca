package server

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/wire"
)

// pieceBytes is the most that a client must accept within one ClientTimeout.
const pieceBytes = 64 << 10

// stream is a reply's body. Each write has a deadline, so that a client that stops reading frees what it holds.
// The status and headers go with the first write: until then, a failure can still be an ordinary error reply.
type stream struct {
	w           http.ResponseWriter
	control     http.ResponseController
	timeout     time.Duration
	contentType string
	status      int
	begun       bool
	err         error
}

func (s *Server) newStream(w http.ResponseWriter, contentType string) *stream {
	return &stream{w: w, control: *http.NewResponseController(w), timeout: s.config.ClientTimeout, contentType: contentType, status: http.StatusOK}
}

func (s *stream) Write(p []byte) (int, error) {
	s.begin()
	for piece := range slices.Chunk(p, pieceBytes) {
		if s.within(func() error { _, err := s.w.Write(piece); return err }) != nil {
			return 0, s.err
		}
	}
	return len(p), s.err
}

// flush sends what has been written, without waiting for more.
func (s *stream) flush() error {
	s.begin()
	return s.within(s.control.Flush)
}

func (s *stream) begin() {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", s.contentType)
		s.w.Header().Set("X-Content-Type-Options", "nosniff")
		s.w.WriteHeader(s.status)
	}
}

// within lifts the deadline afterwards, or HTTP/2 would end a stream that is only waiting for the store.
// A writer with no deadlines, such as a test's recorder, has no client to wait for.
func (s *stream) within(write func() error) error {
	if s.err != nil {
		return s.err
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(s.timeout))
	if err := write(); err != nil {
		s.err = refuse(statusClientGone, wire.Unavailable, "the client has stopped reading: %v", err)
		return s.err
	}
	_ = s.control.SetWriteDeadline(time.Time{})
	return nil
}

// end takes the outcome of a handler's work, and gives what the handler is to return.
func (s *stream) end(err error) error {
	switch err = cmp.Or(s.err, err); {
	case err == nil:
		s.begin()
		return nil
	case s.begun:
		_ = s.flush() // the client may learn the cause from what was written last
		return cutShort{fmt.Errorf("after the reply began: %w", err)}
	default:
		return err
	}
}

// cutShort is a failure that came too late for a status.
type cutShort struct{ error }

func (c cutShort) Unwrap() error { return c.error }
