package reads

import (
	"encoding/json"
	"io"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// maxPooledBytes is the largest buffer that is kept for another request, outside any claim.
const maxPooledBytes = 2 << 20

// encoder spells rows in one media type. It adds to a reply's pending bytes, and flushes those as it sees fit.
type encoder interface {
	encode(r *reply, rows *batch.Vectors) error
	end(r *reply) error
	// appendFailure ends a reply that has begun with a report that no reader of the type can parse. The connection
	// is cut too, but that is lost in a pipe, and in a proxy that speaks HTTP/1.0.
	appendFailure(dst, report []byte) []byte
}

// cutShort starts the report of a failure.
const cutShort = "CUT SHORT"

// A destination is a web.Stream, or a spool that stands in for one.
type destination interface {
	io.Writer
	Begun() bool
	Finish(last []byte) error
	Fail(err error) error
}

// reply streams rows. It must be ended.
type reply struct {
	out     destination
	claim   *tiers.Claim
	encoder encoder
	// pending is encoded, and has not been written.
	pending []byte
}

var replies = sync.Pool{New: func() any { return new(reply) }}

// newReply returns one that has sent nothing. withAbsent says that its rows answer keys, which may not be found.
func newReply(out destination, claim *tiers.Claim, s style, p *projection, withAbsent bool) *reply {
	r := replies.Get().(*reply)
	r.out = out
	r.claim = claim
	switch s.mediaType {
	case web.TypeArrow:
		r.startArrow(p, withAbsent)
	case web.TypeJSON:
		r.startJSON(p.objectIn(s))
	case web.TypeCSV:
		r.startCSV(p, s.exactCSV)
	case web.TypeParquet:
		r.encoder = &parquetEncoder{columns: p.columns}
	default:
		r.startJSONLines(p.objectIn(s))
	}
	return r
}

// add keeps nothing of rows.
func (r *reply) add(rows *batch.Vectors) error { return r.encoder.encode(r, rows) }

func (r *reply) flushIfOver(bytes int) error {
	if len(r.pending) <= bytes {
		return nil
	}
	_, err := r.out.Write(r.pending)
	r.pending = r.pending[:0]
	return err
}

// end takes the outcome of the read, and gives what the handler is to return. The reply must not be used again.
func (r *reply) end(err error) error {
	defer r.recycle()
	if err == nil {
		err = r.encoder.end(r)
	}
	if err == nil {
		return r.out.Finish(r.pending)
	}
	if r.out.Begun() {
		cause, _ := json.Marshal(wire.ErrorOf(err)) // two strings always encode
		r.pending = r.encoder.appendFailure(r.pending, slices.Concat([]byte(cutShort+" "), cause, []byte("\n")))
		_ = r.flushIfOver(0) // Fail returns the error too
	}
	return r.out.Fail(err)
}

func (r *reply) recycle() {
	if cap(r.pending) <= maxPooledBytes {
		*r = reply{pending: r.pending[:0]}
		replies.Put(r)
	}
}
