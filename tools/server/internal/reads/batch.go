package reads

import (
	"net/http"
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

var keyParsers = sync.Pool{New: func() any { return new(request.KeyParser) }}

// Batch sends a row, or its absence, for each key of the body.
func (a *API) Batch(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var parameters web.Parameters
	s, err := readQuery(r, &parameters, []string{"columns", "version", "int64"}, web.TypeJSON, web.TypeNDJSON, web.TypeJSONL, web.TypeArrow)
	if err != nil {
		return err
	}
	var body request.Batch
	if err := web.ReadJSON(w, r, &body); err != nil {
		return err
	}
	if err := body.Check(); err != nil {
		return err
	}
	parser := keyParsers.Get().(*request.KeyParser)
	if !web.HasLargeBody(r) {
		defer keyParsers.Put(parser)
	}
	return web.Read(r.Context(), w, t, parameters.Version, func(c *table.Call, v *tables.Version) error {
		p, err := project(v, parameters.Columns, body.Columns)
		if err != nil {
			return err
		}
		keys, err := parser.FromBatch(&body, v.Schema)
		if err != nil {
			return err
		}
		claim := a.Limits.Memory.Claim(r.Context())
		defer claim.End()
		rows := p.borrowVectors()
		defer p.returnVectors(rows)

		reply := newReply(a.NewStream(w, s.contentType()), claim, s, p, true)
		err = c.StreamKeys(claim, keys, rows, a.Limits.ChunkBytes, func(rows *batch.Vectors) error {
			if err := t.CheckLive(v); err != nil {
				return err
			}
			return reply.add(rows)
		})
		if !reply.out.Begun() {
			c.DiscardRows()
		}
		return reply.end(err)
	})
}
