package tiers

import (
	"bytes"
	"sync"

	"github.com/cistern/cistern/internal/format"
)

// Answers keeps a server's replies for one version, within the Cache's budget. The caller names each answer,
// and those of one block come and go together.
type Answers struct {
	cache *Cache
	mu    sync.RWMutex // taken after the cache's
	rows  map[string]answer
	// pieces has those too whose answers have all come again. The cache's lock guards it.
	pieces map[*Piece]struct{}
}

type answer struct {
	in  *Piece
	row int
}

// answered is what a piece that holds a reply answers.
type answered struct {
	owner *Answers
	names []string
}

// answerOverhead is what the map, and the list of names, take for one answer.
const answerOverhead = 112

// NewAnswers returns Answers that share a cache's budget. They must be dropped.
func NewAnswers(cache *Cache) *Answers { return &Answers{cache: cache} }

// Find returns a kept answer: a row of a block, which stays valid, or with a nil block an absent key.
func (a *Answers) Find(name []byte) (block format.Block, row int, known bool) {
	a.mu.RLock()
	found, known := a.rows[string(name)]
	a.mu.RUnlock()
	if !known {
		return nil, 0, false
	}
	found.in.Heat.Touch(0)
	return found.in.Block, found.row, true
}

// Keep copies a block, of which each row has a name. With a nil block, the names are of absent keys.
func (a *Answers) Keep(block format.Block, names []string) {
	if len(names) == 0 {
		return
	}
	p := &Piece{Block: bytes.Clone(block), answered: &answered{a, names}}
	p.Size = pieceOverhead + int64(cap(p.Block))
	for _, name := range names {
		p.Size += answerOverhead + int64(len(name))
	}
	c := a.cache
	if p.Size > c.budget {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.admit(p)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.rows == nil {
		a.rows = map[string]answer{}
		a.pieces = map[*Piece]struct{}{}
	}
	a.pieces[p] = struct{}{}
	for row, name := range names {
		a.rows[name] = answer{p, row}
	}
}

// forget follows a piece out of the cache.
func (a *Answers) forget(p *Piece) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.pieces, p)
	for _, name := range p.answered.names {
		if a.rows[name].in == p {
			delete(a.rows, name)
		}
	}
}

// Drop lets go of them all, once the version has no calls.
func (a *Answers) Drop() {
	c := a.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for p := range a.pieces {
		c.remove(p)
	}
}
