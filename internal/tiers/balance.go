package tiers

import "sync/atomic"

// balance divides a Cache between rows and pieces. For rows, blocks and indexes it measures how many misses a further
// byte would save, by how often what was let go is wanted again. Rows gain room as fast as they come while they would
// save more than blocks, and give some up for each piece that comes back while its kind would save more than they.
//
// So where hot keys are neighbours, or reads are even, nearly all the room goes to blocks, which are smaller than their
// rows and bring them all in one request. Where hot keys are scattered it goes to rows. The cache's lock guards it.
type balance struct {
	rows, blocks, indexes margin
	// provenRows are those that have left the main queue. They tell what the best row that is left out is worth, where
	// the rest tell of an average one.
	provenRows margin
	// rowLimit is how much rows may keep when pieces need room.
	rowLimit int64
	budget   int64
	misses   int // since the margins last faded

	// Readers use these two with no lock. rowsUsedAgain are rows on probation, which count as if they had been let go.
	rowsUsedAgain atomic.Int64
	pattern       atomic.Int32
}

// Pattern is how often rows are wanted again, for their size, beside their blocks.
type Pattern int32

const (
	// NoPattern is that of a cache that has not been full, or of keys that are seldom read twice.
	NoPattern Pattern = iota
	// EvenRows says that the rows of a block are about equally likely to be read.
	EvenRows
	// ScatteredKeys says that a few rows of each block are hot.
	ScatteredKeys
)

// margin is the record of one kind of member.
type margin struct {
	ghosts ghosts
	// returns are the ghosts that were wanted again. exposure is the bytes that they stood for, summed at every miss.
	returns, exposure float64
}

const (
	// Rows may always have this part of the cache, and so may pieces.
	reservedShare = 128
	// The ghosts of each kind stand for up to this part of the budget.
	ghostShare = 2
	// There is a place for a ghost for each so many bytes of the budget.
	bytesForRowGhost   = 2 * typicalRowBytes
	bytesForOtherGhost = 2 << 10
	// The record is halved after so many misses or returns, so that it follows a change of workload. A small cache
	// turns over sooner, so it makes do with fewer.
	fadeMisses         = 1 << 16
	minFadeReturns     = 1 << 5
	maxFadeReturns     = 1 << 10
	bytesForFadeReturn = 16 << 10
	// luckyReturns of rows are not counted, since the first few may be chance.
	luckyReturns = 3
	// For the same room, rows save between these multiples of what blocks do if they are EvenRows.
	minEvenRatio = 1.0 / 8
	maxEvenRatio = 2
)

// init returns how much of the budget the ghosts will take.
func (b *balance) init(budget int64) (ghostBytes int64) {
	b.budget = budget
	b.rowLimit = budget / reservedShare
	return fingerprintBytes * (budget/bytesForRowGhost + 3*(budget/bytesForOtherGhost))
}

// start begins the record, once the cache is full.
func (b *balance) start() {
	if b.hasStarted() {
		return
	}
	newGhosts := func(bytesForEach int64) ghosts {
		return ghosts{fingerprints: make([]uint16, b.budget/bytesForEach), limit: b.budget / ghostShare}
	}
	b.rows.ghosts = newGhosts(bytesForRowGhost)
	b.provenRows.ghosts = newGhosts(bytesForOtherGhost)
	b.blocks.ghosts = newGhosts(bytesForOtherGhost)
	b.indexes.ghosts = newGhosts(bytesForOtherGhost)
	b.rowsUsedAgain.Store(0)
}

func (b *balance) hasStarted() bool { return b.rows.ghosts.fingerprints != nil }

func (b *balance) marginOf(p *Piece) *margin {
	if p.IsBlock() {
		return &b.blocks
	}
	return &b.indexes
}

// worth is the returns for each byte and miss.
func (m *margin) worth() float64 { return m.returns / (m.exposure + 1) }

func (m *margin) leastWorth() float64 { return max(m.returns-luckyReturns, 0) / (m.exposure + 1) }

func (b *balance) rowWorth() float64 { return max(b.rows.leastWorth(), b.provenRows.leastWorth()) }

// noteRow counts a row that was missing, and reports whether it had lately been let go.
func (b *balance) noteRow(hash uint64, bytes int64, c *Cache) (cameBack bool) {
	cameBack = b.noteMiss(&b.rows, hash, c)
	if b.provenRows.ghosts.take(hash) {
		b.provenRows.returns++
	}
	reserved := b.budget / reservedShare
	if b.rowWorth() > b.blocks.worth() && b.rowLimit < c.rowBytes()+reserved {
		b.rowLimit = min(b.rowLimit+2*bytes, c.capacity-reserved) // twice, to cover its share of the map
	}
	return cameBack
}

// notePiece is noteRow for a piece.
func (b *balance) notePiece(p *Piece, c *Cache) (cameBack bool) {
	m := b.marginOf(p)
	cameBack = b.noteMiss(m, p.ghostHash(), c)
	if cameBack && m.worth() > b.rowWorth() {
		// Little moves while the two are close, or chance alone would flush rows that took long to gather.
		moved := int64(float64(p.Size) * (1 - b.rowWorth()/m.worth()))
		b.rowLimit = max(min(b.rowLimit, c.rowBytes())-moved, b.budget/reservedShare)
	}
	return cameBack
}

func (b *balance) noteMiss(m *margin, hash uint64, c *Cache) (cameBack bool) {
	if !b.hasStarted() {
		return false
	}
	b.rows.returns += float64(b.rowsUsedAgain.Swap(0))
	b.rows.exposure += float64(b.rows.ghosts.bytes + c.rows[onProbation].bytes)
	b.provenRows.exposure += float64(b.provenRows.ghosts.bytes)
	b.blocks.exposure += float64(b.blocks.ghosts.bytes)
	b.indexes.exposure += float64(b.indexes.ghosts.bytes)
	cameBack = m.ghosts.take(hash)
	if cameBack {
		m.returns++
	}
	b.misses++
	fadeReturns := min(max(b.budget/bytesForFadeReturn, minFadeReturns), maxFadeReturns)
	if b.misses == fadeMisses || b.rows.returns+b.blocks.returns > float64(fadeReturns) {
		b.fade()
	}
	if pattern := int32(b.currentPattern()); pattern != b.pattern.Load() {
		b.pattern.Store(pattern)
	}
	return cameBack
}

func (b *balance) currentPattern() Pattern {
	switch rows, blocks := b.rows.leastWorth(), b.blocks.worth(); {
	case rows > maxEvenRatio*blocks:
		return ScatteredKeys
	case rows > minEvenRatio*blocks:
		return EvenRows
	default:
		return NoPattern
	}
}

func (b *balance) fade() {
	b.misses = 0
	for _, m := range [...]*margin{&b.rows, &b.provenRows, &b.blocks, &b.indexes} {
		m.returns /= 2
		m.exposure /= 2
	}
}
