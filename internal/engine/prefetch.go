package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
)

// maxPrefetching is how many keys a table may be loading for no caller. Further hints are dropped.
const maxPrefetching = 1 << 14

// A caller is taken to be walking, as a graph search does, while its hints mostly fall beside the key that it has just read.
// Each that does adds a step, up to twice walkingSteps, and any other takes one away.
const walkingSteps = 4

// patchesPerRead bounds what a walk's hints bring to a quarter of the cache, should a list of scattered keys follow it.
const patchesPerRead = 16

// Hints are one caller's keys that will soon be looked up, and whose blocks are not in memory.
type Hints struct {
	probes  []probe
	steps   int
	patches int // how many more may be asked for before the next read
}

// Add copies a lookup's key, for each layer that could not answer at once. The lookup is the one that the caller reads with.
func (h *Hints) Add(v *Version, l *Lookup) {
	var kept cell.Row
	lastLeaf, lastBlock, step := l.leaf, l.blockAt, -1
	if lastLeaf != nil { // the first hint since a read
		h.patches = patchesPerRead
	}
	l.encode(v.Schema)
	for i := 0; i < len(v.levels) && len(h.probes) < maxPrefetching; i++ {
		p, may := l.probe(&v.levels[i])
		if !may {
			continue
		}
		if leaf := p.file.residentLeaf(p.key); leaf != nil {
			at := leaf.Seek(p.key)
			if leaf == lastLeaf && max(at-lastBlock, lastBlock-at) <= nearBlocks {
				step = 1
			}
			if block, _ := leaf.resident(at); block != nil || !leaf.mayContain(p.hash) {
				continue
			}
		}
		if kept == nil {
			kept = p.key.Clone()
		}
		if p.key, p.walking = kept, h.steps >= walkingSteps && h.patches > 0; p.walking {
			h.patches--
		}
		h.probes = append(h.probes, p)
	}
	if lastLeaf != nil {
		h.steps = min(max(h.steps+step, 0), 2*walkingSteps)
	}
}

// Load starts loading the blocks, and returns at once.
func (h *Hints) Load(v *Version) {
	probes := h.probes
	if h.probes = nil; len(probes) == 0 { // as when all is warm; the closure would allocate
		return
	}
	v.InBackground(len(probes), func(ctx context.Context) {
		var g gatherer
		_ = v.Guarded(func() error { return g.run(ctx, probes) }) // the lookup itself will report it
	})
}

// InBackground holds the version while some keys are loaded for no caller, unless too many already are.
func (v *Version) InBackground(keys int, load func(context.Context)) {
	s := v.source
	if keys == 0 || s.prefetching.Load() >= maxPrefetching || !v.Retain() {
		return
	}
	if !s.enter() {
		v.Release()
		return
	}
	s.prefetching.Add(int64(keys))
	go func() {
		defer s.background.Done()
		defer s.prefetching.Add(-int64(keys))
		defer v.Release()
		load(s.life)
	}()
}
