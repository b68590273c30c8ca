package tiers

import "hash/maphash"

const (
	pieceOverhead = 512 // what the allocator takes for a piece and its place in a queue
	pointerBytes  = 8
)

// pieceState is what the Cache keeps of a piece, under its lock.
type pieceState struct {
	residence
	// dependents are its children in the Cache. It stays for as long as any does.
	dependents int
	// awaitedUntil is the reading of Cache.admitted until which it may wait for its first reader.
	awaitedUntil int64
}

var addressSeed = maphash.MakeSeed()

// add puts a piece in its home, if it fits along with the pieces that lead to it, and they are still here.
func (c *Cache) add(p *Piece) { c.addPiece(p, false) }

// addPiece is add. If the piece is awaited, its reader will come later, so others make way until half the cache has turned over.
func (c *Cache) addPiece(p *Piece, isAwaited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isAwaited {
		p.awaitedUntil = c.admitted + c.capacity/2
	}
	if c.insert(p) && c.balance.notePiece(p, c) {
		c.promote(p)
	}
}

// replace puts one form of a block in the place of another, if that is still here and the new one can fit.
func (c *Cache) replace(old, p *Piece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old.queue != nil && p.Size < c.capacity {
		c.remove(old)
		c.insert(p)
	}
}

// insert puts a piece on probation, and reports whether it has.
func (c *Cache) insert(p *Piece) bool {
	needed := p.Size
	for above := p.Parent; above != nil && above.Mapped == nil; above = above.Parent {
		needed += above.Size
		if above.queue == nil {
			return false
		}
	}
	if needed > c.capacity || p.Parent == nil && p.File.uncached.Load() || !p.home().CompareAndSwap(nil, p) {
		return false
	}
	if p.Parent != nil {
		p.Parent.dependents++
	}
	c.makeRoom(p.Size)
	p.enter(&c.pieces[onProbation], p)
	c.admitted += p.Size
	return true
}

// promote moves a piece to the main queue, and with it those that lead to it.
func (c *Cache) promote(p *Piece) {
	for ; p != nil && p.queue == &c.pieces[onProbation]; p = p.Parent {
		p.leave()
		p.enter(&c.pieces[inMain], p)
	}
}

func (c *Cache) hasManyNewPieces() bool {
	if c.Pattern() == ScatteredKeys {
		return c.pieces.isProbationPast(scatteredProbationShare)
	}
	return c.pieces.isProbationPast(pieceProbationShare)
}

// evictProbationer lets go of the oldest piece on probation that has not been used again, and reports whether it has.
// If it is patient, it leaves the queue its share, and gives up at a piece whose reader is yet to come.
func (c *Cache) evictProbationer(isPatient bool) bool {
	q := &c.pieces[onProbation]
	for range q.Len() {
		if q.Len() == 0 || isPatient && !c.hasManyNewPieces() {
			break
		}
		p := q.Front().Value.(*Piece)
		switch _, uses, isUsed := p.Heat.Get(); {
		case uses > 0:
			c.promote(p)
		case p.dependents > 0:
			q.MoveToBack(p.element)
		case isPatient && p.awaitedUntil > c.admitted && !isUsed:
			q.MoveToBack(p.element)
			return false
		default:
			c.evict(p)
			return true
		}
	}
	return false
}

// evictFromMain lets go of the oldest piece that has no uses left and leads to no others, and reports whether there was one.
func (c *Cache) evictFromMain() bool {
	q := &c.pieces[inMain]
	// Readers may warm pieces as fast as this cools them, so the last lap ignores their uses.
	for left := (MaxUses + 1) * q.Len(); left > 0; left-- {
		p := q.Front().Value.(*Piece)
		if p.dependents == 0 && (left <= q.Len() || !p.Heat.cool()) {
			c.evict(p)
			return true
		}
		q.MoveToBack(p.element)
	}
	return false
}

func (c *Cache) evict(p *Piece) {
	c.remove(p)
	c.balance.marginOf(p).ghosts.add(p.ghostHash(), p.Size)
}

func (p *Piece) ghostHash() uint64 { return maphash.Comparable(addressSeed, p.Address()) }

func (c *Cache) remove(p *Piece) {
	p.home().CompareAndSwap(p, nil)
	if p.Parent != nil {
		p.Parent.dependents--
	}
	p.leave()
}

// dropRoot lets go of all the pieces that have been loaded of a file.
func (c *Cache) dropRoot(f *File) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(f.LoadedRoot.Swap(nil))
}

func (c *Cache) drop(p *Piece) {
	if p == nil {
		return
	}
	for i := range p.Children {
		c.drop(p.Children[i].Load())
	}
	if p.queue != nil {
		c.remove(p)
	}
}
