package reads

import (
	"net/http"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// A scan gathers at most so many bytes of rows at a time. Arrow's readers prefer long record batches.
const (
	jsonChunkBytes  = 256 << 10
	arrowChunkBytes = 512 << 10
)

// Scan sends the rows of the body's queries.
func (a *API) Scan(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var body request.Scan
	parameters, mediaType, err := readRowsRequest(w, r, &body, web.TypeNDJSON, web.TypeJSONL, web.TypeJSON, web.TypeArrow)
	if err != nil {
		return err
	}
	chunkBytes := min(a.Limits.ChunkBytes, jsonChunkBytes)
	if mediaType == web.TypeArrow {
		chunkBytes = min(a.Limits.ChunkBytes, arrowChunkBytes)
	}
	return web.Read(r.Context(), w, t, parameters.Version, func(c *table.Call, v *tables.Version) error {
		p, err := project(v, parameters.Columns, body.Columns)
		if err != nil {
			return err
		}
		queries, err := body.Compile(v.Schema)
		if err != nil {
			return err
		}
		claim := a.Limits.Memory.Claim(r.Context())
		defer claim.End()
		rows := p.borrowVectors()
		defer p.returnVectors(rows)

		reply := a.newReply(w, claim, mediaType, p, false)
		err = c.ScanFirstRows(claim, queries, body.MaxRows(), rows, chunkBytes, func(rows *batch.Vectors) error {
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
