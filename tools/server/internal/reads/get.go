package reads

import (
	"encoding/json"
	"net/http"
	"strconv"
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	// smallReplyBytes fit in net/http's buffer, so writing them cannot wait for the client.
	smallReplyBytes   = 2 << 10
	maxPooledRowBytes = 64 << 10
)

var (
	errNoRow       = web.Refuse(http.StatusNotFound, "no_row", "no row has that key")
	typeJSONHeader = []string{web.TypeJSON}
)

// lookup is the working memory of one get.
type lookup struct {
	web.Parameters
	parser request.KeyParser
	body   []byte
}

var lookups = sync.Pool{New: func() any { return new(lookup) }}

func (l *lookup) recycle() {
	if cap(l.body) <= maxPooledRowBytes {
		l.Parameters = web.Parameters{Key: l.Key[:0]}
		lookups.Put(l)
	}
}

// Get sends the row of one key.
func (a *API) Get(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	l := lookups.Get().(*lookup)
	defer l.recycle()
	s, err := readQuery(r, &l.Parameters, []string{"key", "columns", "version", "int64"}, web.TypeJSON, web.TypeArrow)
	if err != nil {
		return err
	}
	return web.Read(r.Context(), w, t, l.Version, func(c *table.Call, v *tables.Version) error {
		p, err := project(v, l.Columns, nil)
		if err != nil {
			return err
		}
		key, err := l.parser.FromText(l.Key, v.Schema)
		if err != nil {
			return err
		}
		claim := a.Limits.Memory.Claim(r.Context())
		defer claim.End()
		row := p.borrowVectors()
		defer p.returnVectors(row)

		stopwatch := t.Traffic.Start()
		err = c.GetVectors(claim, key, row)
		stopwatch.Stop(1)
		switch {
		case err != nil:
			return err
		case row.IsAbsent(0):
			return errNoRow
		case s.mediaType == web.TypeArrow:
			reply := newReply(a.NewStream(w, s.contentType()), claim, s, p, false)
			return reply.end(reply.add(row))
		default:
			return a.sendObject(w, claim, l, p.objectIn(s), row)
		}
	})
}

func (a *API) sendObject(w http.ResponseWriter, claim *tiers.Claim, l *lookup, object *output.Object, row *batch.Vectors) (err error) {
	l.body, err = object.AppendClaimed(claim, l.body[:0], row, 0)
	if err != nil {
		return err
	}
	l.body = append(l.body, '\n')
	if len(l.body) > smallReplyBytes {
		return a.Send(w, web.TypeJSON, l.body)
	}
	w.Header()["Content-Type"] = typeJSONHeader
	_, _ = w.Write(l.body) // it only fills the buffer
	return nil
}

// Explain says how a key is looked up.
func (a *API) Explain(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var p web.Parameters
	s, err := readQuery(r, &p, []string{"key", "version", "int64"}, web.TypeJSON)
	if err != nil {
		return err
	}
	var explained struct {
		Key []json.RawMessage `json:"key"`
		engine.Explanation
	}
	err = web.Read(r.Context(), w, t, p.Version, func(c *table.Call, v *tables.Version) error {
		keys, err := new(request.KeyParser).FromText(p.Key, v.Schema)
		if err != nil {
			return err
		}
		explained.Key, err = keyAsJSON(keys[0], v.Schema.Key, s)
		if err != nil {
			return err
		}
		claim := a.Limits.Memory.Claim(r.Context())
		defer claim.End()
		explained.Explanation, err = c.Explain(claim, keys[0])
		return err
	})
	if err != nil {
		return err
	}
	return a.SendJSON(w, explained)
}

func keyAsJSON(key cell.Row, columns []schema.Column, s style) ([]json.RawMessage, error) {
	values := make([]json.RawMessage, len(key))
	for i := range key {
		value, err := output.AppendJSON(nil, &key[i], &columns[i].Type)
		if err != nil {
			return nil, err
		}
		if kind := columns[i].Type.Kind; s.int64Strings && (kind == schema.Int64 || kind == schema.Uint64) {
			value = strconv.AppendQuote(nil, string(value))
		}
		values[i] = value
	}
	return values, nil
}
