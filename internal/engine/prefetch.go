package engine

import (
	"bytes"
	"context"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
)

// A caller is taken to be walking, as a graph search does, while its hints mostly fall beside the key that it has just read.
// Each that does adds a step, up to twice walkingSteps, and any other takes one away.
const walkingSteps = 4

// patchesPerRead bounds what a walk's hints bring to a quarter of the cache, should a list of scattered keys follow it.
const patchesPerRead = 16

// hints are one caller's keys that will soon be looked up, and whose blocks are not in memory.
type hints struct {
	probes  []probe
	steps   int
	patches int // how many more may be asked for before the next read
}

// add copies a lookup's key, for each layer that could not answer at once. The lookup is the one that the caller reads with.
func (h *hints) add(v *Version, l *Lookup) {
	var kept cell.Row
	var encoded []byte
	lastLeaf := l.leaf
	lastBlock := l.blockAt
	step := -1
	if lastLeaf != nil { // the first hint since a read
		h.patches = patchesPerRead
	}
	l.encode(v.Schema)
	for i := 0; i < len(v.levels) && len(h.probes) < tiers.MaxPrefetching; i++ {
		p, may := l.probe(&v.levels[i])
		if !may {
			continue
		}
		if leaf := p.file.ResidentLeaf(p.key); leaf != nil {
			at := leaf.Seek(p.key)
			if leaf == lastLeaf && max(at-lastBlock, lastBlock-at) <= tiers.NearBlocks {
				step = 1
			}
			block, cached := leaf.Resident(at)
			if cached != nil {
				cached.Expect(p.key)
			}
			if block != nil || !leaf.MayContain(p.hash) {
				continue
			}
		}
		if p.file.Layer.Kept.Find(l.encoded) != nil {
			continue
		}
		if kept == nil {
			kept = p.key.Clone()
			encoded = bytes.Clone(l.encoded)
		}
		p.key = kept
		p.encoded = encoded
		p.walking = h.steps >= walkingSteps && h.patches > 0
		if p.walking {
			h.patches--
		}
		h.probes = append(h.probes, p)
	}
	if lastLeaf != nil {
		h.steps = min(max(h.steps+step, 0), 2*walkingSteps)
	}
}

// take hands over the hints so far, as how many there are and the work of loading them. That must run under a guard.
func (h *hints) take() (count int, load func(context.Context) error) {
	probes := h.probes
	h.probes = nil
	if len(probes) == 0 { // as when all is warm; the closure would allocate
		return 0, nil
	}
	return len(probes), func(ctx context.Context) error { return (&gatherer{isAhead: true}).run(ctx, probes) }
}
