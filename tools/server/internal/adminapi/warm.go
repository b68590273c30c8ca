package adminapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/internal/warm"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// versionName is a version's number, a staged write's id or edition=NAME. In JSON, a number needs no quotes.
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
	options := warm.Options{IndexesOnly: body.Indexes, CacheDir: t.CacheDir()}
	if _, isDir := t.Store.(store.Dir); !isDir {
		options.Redis = a.Redis
		if options.Redis == nil && options.CacheDir == "" {
			return errNoRedis
		}
	}
	version, err := catalog.Resolve(r.Context(), t.Store, cmp.Or(string(body.Version), t.DefaultVersion()))
	if err != nil {
		return err
	}
	options.Version = version.Name()
	body.Version = versionName(options.Version)
	if options.CacheDir != "" {
		size := version.Commit().Bytes
		options.OnlyIndexesFit = size > t.Disk.Capacity()
		if options.OnlyIndexesFit && options.Redis == nil && !options.IndexesOnly { // it would only evict itself
			return errs.Invalid("the version has %s, and the cache directory has room for %s: warm only its indexes, or raise --cache-dir-size",
				humanize.IBytes(uint64(size)), humanize.IBytes(uint64(t.Disk.Capacity())))
		}
	}
	return a.startJob(w, r, t, "warm", body, func(ctx context.Context, progress func(int64, int64, any)) (any, error) {
		// Only now that nothing can refuse the job, since this deletes what the last one loaded.
		if options.CacheDir != "" {
			if err := t.KeepWarm(ctx, options.Version); err != nil {
				return nil, err
			}
		}
		options.OnProgress = func(done, total int64) { progress(done, total, nil) }
		return warm.Run(ctx, t.Store, options)
	})
}
