package resp

import (
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/tiers"
)

const (
	lineEnd = "\r\n"
	// flushBytes of whole replies are sent at a time, so that the client reads while the rest are made.
	flushBytes = 32 << 10
)

// replies spells replies in the connection's version of the protocol, and gathers them for its socket.
type replies struct {
	socket  *socket
	isRESP3 bool
	// pending has not been sent, and sent is how many bytes came before it.
	pending []byte
	sent    int64
}

// position returns a place to rewind to.
func (r *replies) position() int64 { return r.sent + int64(len(r.pending)) }

// rewind takes back what was added after a position, and reports false if some of that has been sent.
func (r *replies) rewind(position int64) bool {
	if position < r.sent {
		return false
	}
	r.pending = r.pending[:position-r.sent]
	return true
}

func (r *replies) flushIfOver(bytes int) error {
	if len(r.pending) <= bytes {
		return nil
	}
	err := r.socket.write(r.pending)
	r.sent += int64(len(r.pending))
	r.pending = r.pending[:0]
	return err
}

// spill comes between the parts of one reply. It holds on to chunkBytes of that, so that a failure can still replace it.
func (r *replies) spill(claim *tiers.Claim, chunkBytes int) error {
	if err := tiers.CoverBuffer(claim, len(r.pending)); err != nil {
		return err
	}
	return r.flushIfOver(flushBytes + chunkBytes)
}

func (r *replies) header(kind byte, n int) { r.pending = appendHeader(r.pending, kind, n) }

func appendHeader(dst []byte, kind byte, n int) []byte {
	switch u := uint(n); {
	case u < 10:
		return append(dst, kind, '0'+byte(u), '\r', '\n')
	case u < 100:
		return append(dst, kind, '0'+byte(u/10), '0'+byte(u%10), '\r', '\n')
	case u < 1000:
		return append(dst, kind, '0'+byte(u/100), '0'+byte(u/10%10), '0'+byte(u%10), '\r', '\n')
	default:
		return append(strconv.AppendInt(append(dst, kind), int64(n), 10), '\r', '\n')
	}
}

func appendBulk[T string | []byte](dst []byte, value T) []byte {
	dst = appendHeader(dst, '$', len(value))
	dst = append(dst, value...)
	return append(dst, '\r', '\n')
}

func (r *replies) bulk(value []byte) { r.pending = appendBulk(r.pending, value) }
func (r *replies) text(value string) { r.pending = appendBulk(r.pending, value) }
func (r *replies) integer(n int)     { r.header(':', n) }
func (r *replies) array(items int)   { r.header('*', items) }
func (r *replies) raw(reply string)  { r.pending = append(r.pending, reply...) }
func (r *replies) ok()               { r.raw("+OK\r\n") }

// status takes one line.
func (r *replies) status(line string) {
	r.raw("+")
	r.raw(line)
	r.raw(lineEnd)
}

func (r *replies) null() {
	if r.isRESP3 {
		r.raw("_\r\n")
	} else {
		r.raw("$-1\r\n")
	}
}

// pairs starts a map.
func (r *replies) pairs(count int) {
	if r.isRESP3 {
		r.header('%', count)
	} else {
		r.array(2 * count)
	}
}

func (r *replies) set(items int) {
	if r.isRESP3 {
		r.header('~', items)
	} else {
		r.array(items)
	}
}

// document is text for people.
func (r *replies) document(text string) {
	if !r.isRESP3 {
		r.text(text)
		return
	}
	r.header('=', len("txt:")+len(text))
	r.raw("txt:")
	r.raw(text)
	r.raw(lineEnd)
}

// A message may quote what the client sent, which must not end the line and pass for another reply.
var lineEnds = strings.NewReplacer("\r", " ", "\n", " ")

func (r *replies) failure(err error) {
	r.raw("-" + prefixOf(err) + " " + lineEnds.Replace(err.Error()) + lineEnd)
}

func (r *replies) texts(values ...string) {
	for _, value := range values {
		r.text(value)
	}
}
