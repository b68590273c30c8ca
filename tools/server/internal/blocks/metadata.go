package blocks

import (
	"context"
	"net/http"
	"net/url"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

const typeBytes = "application/octet-stream"

// Metadata gives the Go client what it needs to describe a version and to route its keys: the pointer to the served
// version, manifests and range indexes. No other name reaches the store.
func (a *API) Metadata(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
	name := r.PathValue("object")
	if name == format.PointerPath {
		w.Header().Set("Cache-Control", "no-store")
		data, err := pointer(r.Context(), t, r.URL.Query())
		if err != nil {
			return err
		}
		return a.Send(w, typeBytes, data)
	}
	isManifest := format.Ref{Path: name}.Version() > 0
	if !isManifest && format.WriteOfRangeIndex(name) == "" {
		return errs.Invalid("%.100q is not the pointer, a manifest or a range index", name)
	}
	claim := a.Limits.Memory.Claim(r.Context())
	defer claim.End()
	data, err := t.Metadata(claim, name)
	if err != nil {
		return err
	}
	return a.Send(w, typeBytes, data)
}

func pointer(ctx context.Context, t *tables.Table, query url.Values) ([]byte, error) {
	if query.Get(wire.FreshParameter) == "true" {
		_ = t.Refresh(ctx) // the next poll would have done as much; what follows reports a failure
	}
	if query.Get(wire.LatestParameter) == "true" {
		latest, err := t.Latest(ctx)
		if err != nil {
			return nil, err
		}
		if latest != nil {
			return format.EncodePointer(latest.Ref, latest.Layers...), nil
		}
	}
	var served *tables.Version
	err := t.Read(ctx, "", func(_ *table.Call, v *tables.Version) error {
		served = v
		return nil
	})
	if err != nil {
		return nil, err
	}
	if served.Manifest.Version == 0 {
		return nil, errs.Invalid("table %q is served at the staged write %s: give that as the version", t.Name, served.Name())
	}
	if query.Get(wire.StrictParameter) == "true" {
		_, stats := t.Status()
		if stats != nil && stats.SwapError != nil {
			return nil, wire.Refuse(wire.Unavailable, "the server stays on version %s: %v", served.Name(), stats.SwapError)
		}
	}
	return format.EncodePointer(served.Manifest.Ref, served.Manifest.Layers...), nil
}
