package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// survey is what a collection has learnt of a table. A stream retains a hundred thousand versions, and a collection
// that so much as decoded them all again on each new base would never commit before the next batch.
type survey struct {
	store  store.Store
	listed []listedObject

	history []Version // all that the last base retains, newest first
	// lastNamed has, for each object of the versions in surveyed, the latest of them that names it. A layer's
	// objects share one number.
	lastNamed map[string]*int64
	surveyed  map[int64]bool
}

type listedObject struct {
	path    string
	version int64
}

func newSurvey(st store.Store, paths []string) *survey {
	s := &survey{store: st, lastNamed: map[string]*int64{}, surveyed: map[int64]bool{}}
	for _, path := range paths {
		if version := format.PathVersion(path); version >= 0 {
			s.listed = append(s.listed, listedObject{path, version})
		}
	}
	return s
}

// moveTo reads the manifests that are new in a base's history.
func (s *survey) moveTo(ctx context.Context, base Version) error {
	after := int64(0)
	if len(s.history) > 0 {
		after = s.history[0].Version
	}
	newer, err := base.History(ctx, s.store, after)
	if err != nil {
		return err
	}
	if after > 0 && (len(newer) == 0 || newer[len(newer)-1].Ancestors[0] != s.history[0].Ref) {
		s.history = nil // the last base has expired, or is not this one's ancestor
		clear(s.lastNamed)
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
			if !wanted[layer.Path] && s.lastNamed[layer.Path] == nil {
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
			s.lastNamed[path] = last
		}
	}
	for _, version := range fresh {
		s.surveyed[version.Version] = true
		s.lastNamed[version.Ref.Path] = new(version.Version)
		for _, layer := range version.Layers {
			last := s.lastNamed[layer.Path]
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

// isNamedFrom reports whether a version from oldest on needs an object. readLayers must have had them all.
func (s *survey) isNamedFrom(path string, oldest int64) bool {
	last := s.lastNamed[path]
	return last != nil && *last >= oldest
}
