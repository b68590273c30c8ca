package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// survey caches what a collection has read of a table, across its attempts to commit. A streamed table retains some
// 100,000 versions. Decoding them all again for each attempt would take longer than the gap between batches.
type survey struct {
	store  store.Store
	listed []listedObject

	history []Version // all that the last base retains, newest first
	// lastUsedBy maps each object's path to the latest surveyed version that uses it. A layer's objects share one pointer,
	// so that one store updates them all.
	lastUsedBy map[string]*int64
	surveyed   map[int64]bool
}

type listedObject struct {
	path    string
	version int64
}

func newSurvey(st store.Store, paths []string) *survey {
	s := &survey{store: st, lastUsedBy: map[string]*int64{}, surveyed: map[int64]bool{}}
	for _, path := range paths {
		if version := format.PathVersion(path); version >= 0 {
			s.listed = append(s.listed, listedObject{path, version})
		}
	}
	return s
}

// listAndSurvey starts a collection's survey. It lists before any base is loaded. Otherwise, if the table were replaced
// in between, the new table's files would be judged by the old table's manifest.
func listAndSurvey(ctx context.Context, st store.Store) (*survey, error) {
	paths, err := List(ctx, st, format.DataPrefix, format.ManifestPrefix)
	return newSurvey(st, paths), err
}

// at returns a version of the history, or no manifest if that lacks it.
func (s *survey) at(number int64) Version {
	age := s.history[0].Version - number
	if age < 0 || age >= int64(len(s.history)) {
		return Version{}
	}
	return s.history[age]
}

// moveTo reads the manifests that are new in a base's history.
func (s *survey) moveTo(ctx context.Context, base Version) error {
	after := int64(0)
	if len(s.history) > 0 {
		if s.history[0].Ref == base.Ref {
			return nil
		}
		after = s.history[0].Version
	}
	newer, err := base.History(ctx, s.store, after)
	if err != nil {
		return err
	}
	if after > 0 && (len(newer) == 0 || newer[len(newer)-1].Ancestors[0] != s.history[0].Ref) {
		s.history = nil // the last base has expired, or is not this one's ancestor
		clear(s.lastUsedBy)
		clear(s.surveyed)
		return s.moveTo(ctx, base)
	}
	for _, version := range newer {
		if err := version.CheckWritable(); err != nil {
			return fmt.Errorf("%s: %w", version.Ref.Path, err)
		}
	}
	s.history = slices.Concat(newer, s.history)[:base.Version-base.Oldest+1]
	return nil
}

// readLayers learns what objects some versions need. After an error the survey is as it was.
func (s *survey) readLayers(ctx context.Context, versions []Version) error {
	type use struct {
		version Version
		layer   format.Layer
	}
	var fresh []Version
	var uses []use
	wanted := map[string]bool{}
	for _, version := range versions {
		if s.surveyed[version.Version] {
			continue
		}
		fresh = append(fresh, version)
		for _, layer := range version.Layers {
			if !wanted[layer.Path] && s.lastUsedBy[layer.Path] == nil {
				wanted[layer.Path] = true
				uses = append(uses, use{version, layer})
			}
		}
	}
	objects, err := readEach(ctx, uses, func(ctx context.Context, u use) ([]string, error) { return s.objectsOf(ctx, u.version, u.layer) })
	if err != nil {
		return err
	}
	for _, paths := range objects {
		last := new(int64)
		for _, path := range paths {
			s.lastUsedBy[path] = last
		}
	}
	for _, version := range fresh {
		s.surveyed[version.Version] = true
		s.lastUsedBy[version.Ref.Path] = new(version.Version)
		for _, layer := range version.Layers {
			last := s.lastUsedBy[layer.Path]
			*last = max(*last, version.Version)
		}
	}
	return nil
}

func (s *survey) objectsOf(ctx context.Context, version Version, layer format.Layer) ([]string, error) {
	index, err := version.LoadLayer(ctx, s.store, layer)
	if err != nil {
		return nil, err
	}
	if err := index.CheckWritable(); err != nil {
		return nil, fmt.Errorf("%s: %w", layer.Path, err)
	}
	return ObjectsOf(index), nil
}

// isNeededFrom reports whether any version from oldest on needs an object. Call readLayers on all of those first.
func (s *survey) isNeededFrom(path string, oldest int64) bool {
	last := s.lastUsedBy[path]
	return last != nil && *last >= oldest
}
