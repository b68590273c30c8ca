package wire

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/format"
)

// BlocksType is the media type of frames. A request is one frame, and a reply is many, the last an End or a Failure.
//
//	u32 CRC-32C of the rest   u8 kind   u32 length of the payload   payload
const BlocksType = "application/vnd.cistern.blocks"

// Kind says what a frame's payload is.
type Kind byte

// The kinds of frame.
const (
	Get     Kind = 'G' // a Request with keys
	Scan    Kind = 'S' // a Request with queries
	Explain Kind = 'X' // a Request with one key, or the reply to it, as JSON

	Block     Kind = 'B' // rows, in the Request's Layout
	Heartbeat Kind = 'H' // nothing: the server is still at work
	Failure   Kind = 'F' // an Error, as JSON
	End       Kind = 'E' // nothing: every row has been sent
)

// HeartbeatInterval is about the longest that a working server is silent.
const HeartbeatInterval = 2 * time.Second

const (
	headerBytes = 9
	// MaxReplyFrame allows for the largest row.
	MaxReplyFrame = 65 << 20
)

var le = binary.LittleEndian

// AppendFrame adds a frame to dst.
func AppendFrame(dst []byte, kind Kind, payload []byte) []byte {
	start := len(dst)
	dst = startFrame(dst, kind)
	dst = append(dst, payload...)
	sealFrame(dst[start:])
	return dst
}

// startFrame adds a header, which sealFrame completes once the payload has followed.
func startFrame(dst []byte, kind Kind) []byte { return append(dst, 0, 0, 0, 0, byte(kind), 0, 0, 0, 0) }

func sealFrame(frame []byte) {
	le.PutUint32(frame[5:], uint32(len(frame)-headerBytes))
	le.PutUint32(frame, format.Checksum(0, frame[4:]))
}

// AppendFailure adds the frame that ends a reply with an error.
func AppendFailure(dst []byte, err error) []byte {
	payload, _ := json.Marshal(ErrorOf(err)) // two strings always encode
	return AppendFrame(dst, Failure, payload)
}

// ErrGarbled says that bytes were lost or changed on the way, or were never frames.
var ErrGarbled = errors.New("not what the protocol allows")

// ReadFrame reads a frame of at most limit bytes into buffer's memory, which it replaces if that is too small.
// A Failure is returned as its Error.
func ReadFrame(r io.Reader, buffer *[]byte, limit int) (kind Kind, payload []byte, err error) {
	frame := slices.Grow((*buffer)[:0], headerBytes)[:headerBytes]
	if _, err := io.ReadFull(r, frame); err != nil {
		return 0, nil, fmt.Errorf("read a frame: %w", err)
	}
	length := int64(le.Uint32(frame[5:]))
	if length > int64(limit) {
		return 0, nil, fmt.Errorf("a frame of %d bytes is %w", length, ErrGarbled)
	}
	frame = slices.Grow(frame, int(length))[:headerBytes+length]
	*buffer = frame
	kind = Kind(frame[4])
	payload = frame[headerBytes:]
	if _, err := io.ReadFull(r, payload); err != nil {
		return 0, nil, fmt.Errorf("read a frame: %w", err)
	}
	if le.Uint32(frame) != format.Checksum(0, frame[4:]) {
		return 0, nil, fmt.Errorf("a frame's checksum is %w", ErrGarbled)
	}
	if kind == Failure {
		return 0, nil, DecodeError(payload)
	}
	return kind, payload, nil
}

// DecodeError returns the *Error in a reply's body, or else ErrGarbled.
func DecodeError(body []byte) error {
	e := new(Error)
	if json.Unmarshal(body, e) != nil || e.Code == "" {
		return fmt.Errorf("the reply %.80q is %w", body, ErrGarbled)
	}
	return e
}
