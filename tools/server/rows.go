package server

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

const arrowBatchBytes = 512 << 10

// readRowsRequest reads what a batch and a scan have in common, and their body.
func readRowsRequest(w http.ResponseWriter, r *http.Request, body any, offers ...string) (p parameters, mediaType string, err error) {
	if err = p.parse(r.URL.RawQuery, "columns", "version"); err != nil {
		return p, "", err
	}
	if mediaType, err = negotiate(r, offers...); err != nil {
		return p, "", err
	}
	return p, mediaType, readJSON(w, r, body)
}

// rowFormat is how a reply spells its rows.
type rowFormat struct {
	*projection
	mediaType string
	claim     *tiers.Claim
	// withAbsent says that a row may be nil, for a key that has none.
	withAbsent bool
}

type rowEncoder interface {
	encode(row []any) error
	finish() error
	// spoil ends a reply that has begun with a report that no reader of its format can parse. The connection is cut
	// too, but that is lost in a pipe, and in a proxy that speaks HTTP/1.0.
	spoil(report []byte)
}

// sendRows streams the rows that produce emits.
func (s *Server) sendRows(w http.ResponseWriter, format rowFormat, produce func(emit func([]any) error) error) (err error) {
	out := s.newStream(w, format.mediaType)
	var encoder rowEncoder
	if format.mediaType != typeArrow {
		encoder = newJSONRows(out, format)
	} else if encoder, err = newArrowRows(out, format); err != nil {
		return err
	}
	if err = produce(encoder.encode); err == nil {
		err = encoder.finish()
	} else if out.begun {
		report, _ := json.Marshal(wire.ErrorOf(err)) // two strings always encode
		encoder.spoil(slices.Concat([]byte("CUT SHORT "), report, []byte("\n")))
	}
	return out.end(err)
}

// jsonRows writes a line for each row, within {"rows": [...]} unless the reply is JSON Lines.
type jsonRows struct {
	out     *stream
	object  output.Object
	claim   *tiers.Claim
	pending []byte
	// before goes ahead of the next row, and between ahead of all but the first.
	before, between, after, closing string
}

func newJSONRows(out *stream, format rowFormat) *jsonRows {
	if format.mediaType == typeJSON {
		return &jsonRows{out: out, object: format.object, claim: format.claim, pending: []byte(`{"rows":[`), before: "\n", between: ",\n", closing: "\n]}\n"}
	}
	return &jsonRows{out: out, object: format.object, claim: format.claim, after: "\n"}
}

func (j *jsonRows) encode(row []any) (err error) {
	if j.pending, err = growForJSON(j.claim, j.pending, row); err != nil {
		return err
	}
	more := append(j.pending, j.before...) //nolint:gocritic // a row that fails must leave pending as it was
	if row == nil {
		more = append(more, "null"...)
	} else if more, err = j.object.Append(more, row); err != nil {
		return err
	}
	more = append(more, j.after...)
	if j.pending, j.before = more, j.between; len(j.pending) < pieceBytes {
		return nil
	}
	return j.flush("")
}

func (j *jsonRows) flush(last string) error {
	_, err := j.out.Write(append(j.pending, last...))
	j.pending = j.pending[:0]
	return err
}

func (j *jsonRows) finish() error { return j.flush(j.closing) }

func (j *jsonRows) spoil(report []byte) { _ = j.flush(j.between + string(report)) }

// arrowRows gives a batch of keys one more column, since Arrow has no null row.
type arrowRows struct {
	out    *stream
	writer *output.Writer
	marked []any // a row and whether it was found; nil if none can be absent
}

func newArrowRows(out *stream, format rowFormat) (_ *arrowRows, err error) {
	a, columns := &arrowRows{out: out}, format.columns
	if format.withAbsent {
		found := schema.Column{Name: "_found", Type: schema.Type{Kind: schema.Bool}}
		for slices.ContainsFunc(columns, func(c schema.Column) bool { return c.Name == found.Name }) {
			found.Name = "_" + found.Name
		}
		columns = slices.Clone(columns)
		for i := range columns {
			columns[i].Nullable = true
		}
		columns = append(columns, found)
		a.marked = make([]any, len(columns))
	}
	a.writer, err = output.New(out, output.Options{Format: output.Arrow, Columns: columns, ArrowStream: true, ArrowBatchBytes: arrowBatchBytes})
	return a, err
}

func (a *arrowRows) encode(row []any) error {
	if a.marked == nil {
		return a.writer.Write(row)
	}
	clear(a.marked[copy(a.marked, row):])
	a.marked[len(a.marked)-1] = row != nil
	return a.writer.Write(a.marked)
}

func (a *arrowRows) finish() error { return a.writer.Close() }

// spoil starts a message that claims more bytes than it has. Readers take a stream that stops between messages for whole.
func (a *arrowRows) spoil(report []byte) {
	a.writer.Abandon()
	message := binary.LittleEndian.AppendUint32([]byte{0xff, 0xff, 0xff, 0xff}, uint32(len(report)+8))
	_, _ = a.out.Write(append(message, report...))
}
