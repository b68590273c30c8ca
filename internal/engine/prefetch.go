package engine

import (
	"bytes"
	"slices"
)

// maxPrefetching is how many keys a table may be loading for no caller. Further hints are dropped.
const maxPrefetching = 1 << 14

// Hints are keys that will soon be looked up, and whose blocks are not in memory.
type Hints struct{ probes []probe }

// Add copies a lookup's key, unless it could be answered at once.
func (h *Hints) Add(v *Version, l *Lookup) {
	if len(h.probes) == maxPrefetching || !l.route(v.layer) {
		return
	}
	p := l.probe()
	if root := p.file.root.Load(); root != nil {
		if i := root.Seek(p.key); i < root.Len() {
			if leaf := root.children[i].Load(); leaf != nil {
				if block, _ := leaf.resident(leaf.Seek(p.key)); block != nil || !leaf.mayContain(p.hash) {
					return
				}
			}
		}
	}
	p.key = slices.Clone(p.key)
	for i := range p.key {
		p.key[i].Bytes = bytes.Clone(p.key[i].Bytes)
	}
	h.probes = append(h.probes, p)
}

// Load starts loading the blocks, and returns at once.
func (h *Hints) Load(v *Version) {
	s, probes := v.source, h.probes
	if len(probes) == 0 || s.prefetching.Load() >= maxPrefetching || !v.Retain() {
		return
	}
	if !s.enter() {
		v.Release()
		return
	}
	s.prefetching.Add(int64(len(probes)))
	go func() {
		defer s.background.Done()
		defer s.prefetching.Add(-int64(len(probes)))
		defer v.Release()
		g := gatherer{layer: v.layer}
		_ = v.guarded(func() error { return g.run(s.life, probes) }) // the lookup itself will report it
	}()
}
