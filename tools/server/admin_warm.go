package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/warm"
)

// versionName is a version's number or a staged write's id. In JSON, a number needs no quotes.
type versionName string

func (v *versionName) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '0' {
		return json.UnmarshalDecode(dec, (*string)(v))
	}
	number, err := dec.ReadValue()
	*v = versionName(number)
	return err
}

func (s *Server) warm(w http.ResponseWriter, r *http.Request, t *table) error {
	var body struct {
		Version versionName `json:"version"`
		Indexes bool        `json:"indexes"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	options := warm.Options{IndexesOnly: body.Indexes}
	if _, isDir := t.store.(store.Dir); !isDir {
		if options.Redis = s.config.Redis; options.Redis == nil {
			return errNoRedis
		}
	}
	version, err := catalog.Resolve(r.Context(), t.store, cmp.Or(string(body.Version), t.config.Version))
	if err != nil {
		return err
	}
	options.Version = version.Name()
	body.Version = versionName(options.Version)
	return s.startJob(w, r, t, "warm", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		options.OnProgress = func(done, total int64) { progress(done, total, nil) }
		return warm.Run(ctx, t.store, options)
	})
}
