package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/tiers"
)

// keySearch is one key's probes, in several layers at once.
type keySearch struct {
	key int // its position among the caller's
	// pending has a bit for each layer, by age, that has not answered and could still matter.
	pending uint64
	// best is the newest probe that has found the key or, until one has, the oldest that has not.
	best    probe
	isFound bool
	passed  bool // best's filter
	waited  bool
	// held is best's block, while that waits for the newer layers.
	held tiers.Holding
}

var errAllAnswered = errors.New("every key has its answer")

// coldScratch is the memory of one findCold. At 450 bytes a key, allocating it would cost a tenth of a row from Redis.
type coldScratch struct {
	searches []keySearch
	probes   []probe
}

var coldScratches = sync.Pool{New: func() any { return new(coldScratch) }}

// release pools the scratch, with nothing in it that refers to a version or to the caller's keys.
func (s *coldScratch) release() {
	if max(cap(s.searches), cap(s.probes)) <= 2*maxGathering {
		clear(s.searches)
		coldScratches.Put(s)
	}
}

// findCold looks up many keys, fetching for all of them and from every layer at once. It calls done for each, in no
// set order, with the result in l.
func (f *finder) findCold(ctx context.Context, v *Version, keys []cell.Row, l *Lookup, done func(i int) error) error {
	scratch := coldScratches.Get().(*coldScratch)
	defer scratch.release()
	searches := slices.Grow(scratch.searches[:0], len(keys))[:len(keys)]
	scratch.searches = searches
	for i := range searches {
		searches[i].key = i
	}
	wave := len(keys)
	if len(v.levels) > 1 {
		// A block is held until the newer layers have answered, so only so many keys can be under way.
		wave = max(maxPending/max(v.blockSize, gatheringBytes), 1)
		slices.SortFunc(searches, func(a, b keySearch) int { return cell.CompareRows(keys[a.key], keys[b.key]) })
	}
	for searches := range slices.Chunk(searches, max(wave, 1)) {
		search := coldSearch{finder: f, version: v, keys: keys, lookup: l, done: done, searches: searches}
		if err := search.run(ctx, scratch); err != nil && !errors.Is(err, errAllAnswered) {
			return err
		}
	}
	return nil
}

type coldSearch struct {
	*finder
	version *Version
	keys    []cell.Row
	lookup  *Lookup
	done    func(i int) error

	gatherer
	searches []keySearch
	answered int
}

func (s *coldSearch) run(ctx context.Context, scratch *coldScratch) error {
	probes := slices.Grow(scratch.probes[:0], len(s.searches))
	defer func() {
		clear(probes)
		scratch.probes = probes
	}()
	encodings := make([]byte, 0, 8*len(s.searches))
	v := s.version
	l := s.lookup
	for id := range s.searches {
		c := &s.searches[id]
		l.Key = s.keys[c.key]
		l.encode(v.Schema)
		encodings = append(encodings, l.encoded...)
		for i := range v.levels {
			if p, may := l.probe(&v.levels[i]); may {
				p.id = id
				p.encoded = encodings[len(encodings)-len(l.encoded):]
				c.pending |= 1 << p.age
				probes = append(probes, p)
			}
		}
		if c.pending == 0 {
			if err := s.answer(c); err != nil {
				return err
			}
		}
	}
	s.keptAreAsked = len(v.levels) == 1 // of several, a lookup stops at the first that is cold
	s.isNeedless = func(p *probe) bool { return s.searches[p.id].pending>>p.age&1 == 0 }
	s.reached = func(p *probe) error { return s.takeProbe(ctx, p) }
	err := s.gatherer.run(ctx, probes)
	for id := range s.searches {
		s.searches[id].held.Release()
	}
	l.reads.Requests += s.fetched.Requests + s.reads.Requests
	l.reads.DiskHits += s.fetched.DiskHits
	l.reads.SharedHits += s.fetched.SharedHits
	l.reads.Bytes += s.fetched.Bytes
	return err
}

// takeProbe takes one layer's answer.
func (s *coldSearch) takeProbe(ctx context.Context, p *probe) error {
	c := &s.searches[p.id]
	c.pending &^= 1 << p.age
	c.waited = c.waited || p.waited
	switch {
	case p.hasKey():
		c.best = *p
		c.isFound = true
		c.passed = true
		c.pending &= 1<<p.age - 1 // the older layers no longer matter
		s.reads.Inflated = nil    // the block may be in it
	case !c.isFound && p.age >= c.best.age:
		c.best = probe{file: p.file, leaf: p.leaf, answer: p.answer, age: p.age}
		c.passed = p.block != nil
	}
	if p.leaf != nil {
		if err := p.leaf.Intact(); err != nil {
			return err
		}
	}
	if c.pending == 0 {
		c.held.Release()
		return s.answer(c)
	}
	if c.best.cached != nil && len(c.best.block) > tiers.LargeBlockBytes {
		return c.held.Resize(ctx, int64(len(c.best.block)), false)
	}
	return nil
}

func (s *coldSearch) answer(c *keySearch) error {
	l := s.lookup
	p := c.best
	c.best = probe{}
	if p.file == nil {
		p.age = s.version.bottom().age
	}
	l.enter(&s.version.levels[p.age], p.file)
	l.Key = s.keys[c.key]
	l.leaf = p.leaf
	l.cached = p.cached
	l.Block = p.block
	l.blockAt = p.blockAt
	l.dead = false
	l.passed = c.passed
	l.reads.Waited = c.waited
	l.takeAnswer(p.answer)
	s.finder.tally.countKey(l)
	if l.mustSearch() {
		s.findInBlock(l)
	}
	if err := s.done(c.key); err != nil {
		return err
	}
	s.answered++
	if s.answered == len(s.searches) {
		return errAllAnswered // what is still on its way is from layers that no longer matter
	}
	return nil
}
