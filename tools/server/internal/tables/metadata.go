package tables

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

// metadataCache has those objects of the served version that clients have asked for, since each of them asks for all.
type metadataCache struct {
	loading singleflight.Group
	mu      sync.Mutex
	// refs has all of that version's objects.
	refs    map[string]format.Ref
	objects map[string][]byte
}

// keepOnly drops the objects that a version, which may be nil, does not have. A range index has keys, which may be erased.
func (c *metadataCache) keepOnly(v *Version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refs = map[string]format.Ref{}
	if v != nil {
		c.refs[v.Manifest.Ref.Path] = v.Manifest.Ref
		for _, layer := range v.Manifest.Layers {
			c.refs[layer.Path] = layer.Ref
		}
	}
	maps.DeleteFunc(c.objects, func(name string, _ []byte) bool { return c.refs[name].Path == "" })
}

func (c *metadataCache) get(name string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[name]
}

// offer keeps an object if it is one of the served version's.
func (c *metadataCache) offer(name string, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refs[name] != format.RefTo(name, data) {
		return
	}
	if c.objects == nil {
		c.objects = map[string][]byte{}
	}
	c.objects[name] = data
}

// Metadata lends a manifest or a range index, which must not be changed. The caller has checked that it is one.
func (t *Table) Metadata(claim *tiers.Claim, name string) ([]byte, error) {
	if data := t.metadata.get(name); data != nil {
		return data, nil
	}
	// It waits even if the client has gone, so that the work stays counted against a limit.
	loaded, err, _ := t.metadata.loading.Do(name, func() (any, error) { return t.loadMetadata(name) })
	if err != nil {
		return nil, err
	}
	data := loaded.([]byte)
	return data, tiers.CoverBuffer(claim, len(data))
}

func (t *Table) loadMetadata(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(t.life, openTimeout)
	defer cancel()
	data, _, err := t.Store.Load(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wire.Refuse(wire.ErrorOf(catalog.Explain(name, err)).Code, "%s is missing", name)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	t.metadata.offer(name, data)
	return data, nil
}
