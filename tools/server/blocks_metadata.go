package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

// sendMetadata gives the Go client what it needs to describe a version and to route its keys: the pointer to the
// served version, manifests and range indexes. No other name reaches the store.
func (s *Server) sendMetadata(w http.ResponseWriter, r *http.Request, t *table) (err error) {
	var data []byte
	switch name := r.PathValue("object"); {
	case name == format.PointerPath:
		query := r.URL.Query()
		w.Header().Set("Cache-Control", "no-store")
		data, err = t.pointer(r.Context(), query.Get(wire.FreshParameter) == "true", query.Get(wire.StrictParameter) == "true")
	case format.Ref{Path: name}.Version() > 0 || format.WriteOfRangeIndex(name) != "":
		claim := s.readBudget.Claim(r.Context())
		defer claim.End()
		data, err = t.metadata(claim, name)
	default:
		err = errs.Invalid("%.100q is not the pointer, a manifest or a range index", name)
	}
	if err != nil {
		return err
	}
	return s.send(w, http.StatusOK, "application/octet-stream", data)
}

func (t *table) pointer(ctx context.Context, fresh, strict bool) ([]byte, error) {
	if fresh {
		_ = t.refresh(ctx) // the next poll would have done as much; what follows reports a failure
	}
	s, err := t.snapshot(ctx, "")
	if err != nil {
		return nil, err
	}
	defer s.release()
	if s.version.Manifest.Version == 0 {
		return nil, errs.Invalid("table %q is served at the staged write %s: give that as the version", t.name, s.name)
	}
	if handle, _ := t.handle(); strict && handle != nil {
		if cause := handle.Stats().SwapError; cause != nil {
			return nil, refuse(http.StatusServiceUnavailable, wire.Unavailable, "the server stays on version %s: %v", s.name, cause)
		}
	}
	return format.EncodePointer(s.version.Manifest.Ref), nil
}

// metadataCache has those objects of the served version that clients have asked for, since each of them asks for all.
type metadataCache struct {
	loading singleflight.Group
	mu      sync.Mutex
	// refs has all of that version's objects.
	refs    map[string]format.Ref
	objects map[string][]byte
}

// keepOnly drops the objects that a version, which may be nil, does not have. A range index has keys, which may be erased.
func (c *metadataCache) keepOnly(s *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refs = map[string]format.Ref{}
	if s != nil {
		c.refs[s.version.Manifest.Ref.Path] = s.version.Manifest.Ref
		for _, layer := range s.version.Manifest.Layers {
			c.refs[layer.Path] = layer.Ref
		}
	}
	maps.DeleteFunc(c.objects, func(name string, _ []byte) bool { return c.refs[name].Path == "" })
}

// metadata lends an object, which must not be changed.
func (t *table) metadata(claim *tiers.Claim, name string) ([]byte, error) {
	c := &t.served
	c.mu.Lock()
	data := c.objects[name]
	if c.mu.Unlock(); data != nil {
		return data, nil
	}
	// It waits even if the client has gone, so that the work stays counted against a limit.
	loaded, err, _ := c.loading.Do(name, func() (any, error) { return t.loadMetadata(name) })
	if err != nil {
		return nil, err
	}
	data = loaded.([]byte)
	return data, tiers.CoverBuffer(claim, len(data))
}

func (t *table) loadMetadata(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(t.server.life, openTimeout)
	defer cancel()
	data, _, err := t.store.Load(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refuse(http.StatusGone, wire.ErrorOf(catalog.Explain(name, err)).Code, "%s is missing", name)
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	c := &t.served
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refs[name] == format.RefTo(name, data) {
		if c.objects == nil {
			c.objects = map[string][]byte{}
		}
		c.objects[name] = data
	}
	return data, nil
}
