package engine

import (
	"context"

	"github.com/cistern/cistern/internal/cell"
)

// maxPrefetching is how many keys a table may be loading for no caller. Further hints are dropped.
const maxPrefetching = 1 << 14

// Hints are keys that will soon be looked up, and whose blocks are not in memory.
type Hints struct{ probes []probe }

// Add copies a lookup's key, for each layer that could not answer at once.
func (h *Hints) Add(v *Version, l *Lookup) {
	var kept cell.Row
	l.encode(v.Schema)
	for i := 0; i < len(v.levels) && len(h.probes) < maxPrefetching; i++ {
		p, may := l.probe(&v.levels[i])
		if !may || p.isSettled() {
			continue
		}
		if kept == nil {
			kept = p.key.Clone()
		}
		p.key = kept
		h.probes = append(h.probes, p)
	}
}

// isSettled reports whether a probe would load nothing.
func (p *probe) isSettled() bool {
	leaf := p.file.residentLeaf(p.key)
	if leaf == nil {
		return false
	}
	block, _ := leaf.resident(leaf.Seek(p.key))
	return block != nil || !leaf.mayContain(p.hash)
}

// Load starts loading the blocks, and returns at once.
func (h *Hints) Load(v *Version) {
	probes := h.probes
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
