package server

import (
	"encoding/binary"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/arrowenc"
	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/internal/selection"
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
	} else {
		encoder = newArrowRows(out, format)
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
	object  *output.Object
	row     *batch.Vectors
	claim   *tiers.Claim
	pending []byte
	// before goes ahead of the next row, and between ahead of all but the first.
	before, between, after, closing string
}

func newJSONRows(out *stream, format rowFormat) *jsonRows {
	if format.mediaType == typeJSON {
		return &jsonRows{out: out, row: batch.VectorsOf(format.columns), object: format.object, claim: format.claim, pending: []byte(`{"rows":[`), before: "\n", between: ",\n", closing: "\n]}\n"}
	}
	return &jsonRows{out: out, row: batch.VectorsOf(format.columns), object: format.object, claim: format.claim, after: "\n"}
}

func (j *jsonRows) encode(row []any) (err error) {
	j.row.Reset()
	appendRow(j.row, row)
	if j.pending, err = growForJSON(j.claim, j.pending, j.object, j.row, 0); err != nil {
		return err
	}
	more := append(j.pending, j.before...) //nolint:gocritic // a row that fails must leave pending as it was
	if more, err = j.object.Append(more, j.row, 0); err != nil {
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

func appendRow(rows *batch.Vectors, row []any) {
	if row == nil {
		rows.AppendAbsent()
	} else {
		selection.AppendRow(rows, row)
	}
}

type arrowRows struct {
	out     *stream
	format  *arrowenc.Stream
	rows    *batch.Vectors
	pending []byte
}

func newArrowRows(out *stream, format rowFormat) *arrowRows {
	newSchema := arrowenc.NewSchema
	if format.withAbsent {
		newSchema = arrowenc.NewSchemaWithFound
	}
	messages := newSchema(format.columns).NewStream()
	return &arrowRows{out: out, format: messages, rows: batch.VectorsOf(format.columns), pending: messages.AppendStart(nil)}
}

func (a *arrowRows) encode(row []any) error {
	appendRow(a.rows, row)
	if a.rows.Size() < arrowBatchBytes {
		return nil
	}
	return a.flush(false)
}

func (a *arrowRows) flush(last bool) (err error) {
	if a.rows.Len() > 0 {
		if a.pending, err = a.format.AppendBatch(a.pending, a.rows); err != nil {
			return err
		}
	}
	if last {
		a.pending = a.format.AppendEnd(a.pending)
	}
	_, err = a.out.Write(a.pending)
	a.pending = a.pending[:0]
	a.rows.Reset()
	return err
}

func (a *arrowRows) finish() error { return a.flush(true) }

// spoil starts a message that claims more bytes than it has. Readers take a stream that stops between messages for whole.
func (a *arrowRows) spoil(report []byte) {
	message := binary.LittleEndian.AppendUint32([]byte{0xff, 0xff, 0xff, 0xff}, uint32(len(report)+8))
	_, _ = a.out.Write(append(message, report...))
}
