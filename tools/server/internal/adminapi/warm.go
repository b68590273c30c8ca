package adminapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/warm"
	"github.com/cistern/cistern/tools/server/internal/tables"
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

func (a *API) warm(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	var body struct {
		Version versionName `json:"version"`
		Indexes bool        `json:"indexes"`
	}
	if err := readOptions(w, r, &body); err != nil {
		return err
	}
	options := warm.Options{IndexesOnly: body.Indexes}
	if _, isDir := t.Store.(store.Dir); !isDir {
		options.Redis = a.Redis
		if options.Redis == nil {
			return errNoRedis
		}
	}
	version, err := catalog.Resolve(r.Context(), t.Store, cmp.Or(string(body.Version), t.Pin))
	if err != nil {
		return err
	}
	options.Version = version.Name()
	body.Version = versionName(options.Version)
	return a.startJob(w, r, t, "warm", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		options.OnProgress = func(done, total int64) { progress(done, total, nil) }
		return warm.Run(ctx, t.Store, options)
	})
}
