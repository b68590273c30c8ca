package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/warm"
)

var errNoRedis = errs.Invalid("this server has no Redis: start it with --redis URL")

// isMapped reports whether the table is read in place, and so through no cache.
func (t *table) isMapped() bool {
	_, isDir := t.store.(store.Dir)
	return isDir && t.config.MirrorDir == ""
}

// redis returns the one that the table is read through, or why there is none.
func (t *table) redis() (*rediscache.Cache, error) {
	switch {
	case t.isMapped():
		return nil, errs.Invalid("table %q is a directory, which is read in place and never through Redis", t.name)
	case t.server.config.Redis == nil:
		return nil, errNoRedis
	default:
		return t.server.config.Redis, nil
	}
}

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
	options.Version = nameOf(version.Commit())
	body.Version = versionName(options.Version)
	return s.startJob(w, r, t, "warm", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		options.OnProgress = func(done, total int64) { progress(done, total, nil) }
		return warm.Run(ctx, t.store, options)
	})
}
