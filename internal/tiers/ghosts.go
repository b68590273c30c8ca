package tiers

import "math/bits"

// ghosts remembers, in two bytes each, what has lately been let go. It is only a guide: a newcomer overwrites whatever
// was in its place, and now and then one thing is taken for another.
type ghosts struct {
	fingerprints []uint16 // 0 where there is none
	count        int64
	// bytes is about what they took in the cache. Past limit, hand forgets them in turn.
	bytes, limit int64
	hand         int
}

const fingerprintBytes = 2

func (g *ghosts) placeOf(hash uint64) (place int, fingerprint uint16) {
	at, _ := bits.Mul64(hash, uint64(len(g.fingerprints)))
	return int(at), max(uint16(hash), 1)
}

func (g *ghosts) add(hash uint64, bytes int64) {
	if len(g.fingerprints) == 0 {
		return
	}
	for g.bytes+bytes > g.limit && g.count > 0 {
		g.hand = (g.hand + 1) % len(g.fingerprints)
		g.forget(g.hand)
	}
	place, fingerprint := g.placeOf(hash)
	g.forget(place)
	g.fingerprints[place] = fingerprint
	g.count++
	g.bytes += bytes
}

// take reports whether something is remembered, and forgets it.
func (g *ghosts) take(hash uint64) bool {
	if g.count == 0 {
		return false
	}
	place, fingerprint := g.placeOf(hash)
	if g.fingerprints[place] != fingerprint {
		return false
	}
	g.forget(place)
	return true
}

func (g *ghosts) forget(place int) {
	if g.fingerprints[place] != 0 {
		g.fingerprints[place] = 0
		g.bytes -= g.bytes / g.count
		g.count--
	}
}
