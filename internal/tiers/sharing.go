package tiers

import (
	"bytes"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// A block that the store gave for single keys is not put in the shared cache at once, or one-off keys would flush that.
// The rows that are read from it are, until they would take half its room and so have paid for it. Where hot keys are
// known to be neighbours, it goes at once or, if the shared cache is short of room, at its second row.

// sharing is a layer's dealings with the shared cache.
type sharing struct {
	// keyPrefixes is nil while the shared cache is not to be used.
	keyPrefixes        atomic.Pointer[keyPrefixes]
	sharedBlocksInARow atomic.Int32
	// blocksPaidFor have been shared for the rows that were read from them, and blocksLost of those fetched again.
	blocksPaidFor, blocksLost atomic.Int64
	// denseBlocks have had enough rows read to pay for them in one stay in memory.
	denseBlocks atomic.Int64
	rowSeed     uint32
}

const (
	// sharedRowOverhead is about what Redis takes for an entry besides its value.
	sharedRowOverhead = 150
	// paidFlag marks, in a leaf's sharedRowBytes, a block that has been paid for.
	paidFlag = 1 << 31
	// strayLosses are not counted, since a block may be asked for while it is still on its way there.
	strayLosses = 16
	// strayDenseBlocks may come about by chance among scattered keys.
	strayDenseBlocks = 3
)

// hasNeighbours reports whether a row that is read says that the others of its block are about as likely to be.
func (l *Layer) hasNeighbours() bool {
	pattern := l.Source.Cache.Pattern()
	return pattern == EvenRows || pattern == NoPattern && l.denseBlocks.Load() > strayDenseBlocks && !l.losesBlocks()
}

// losesBlocks reports whether the shared cache has too little room for the blocks that are paid for.
func (l *Layer) losesBlocks() bool {
	return l.blocksLost.Load() > l.blocksPaidFor.Load()/4+strayLosses
}

// rowWatch is the rows that have been read from a block since it came into memory, until they have paid for it.
type rowWatch struct {
	// unshared is the block as it is stored, unless it came from the shared cache.
	unshared []byte
	isRead   []atomic.Uint32 // a bit for each row
	bytes    atomic.Uint32   // what they would take in the shared cache
}

func (w *rowWatch) hasRead(row int) bool { return w.isRead[row/32].Load()>>(row%32)&1 != 0 }

// markRead reports whether the row had not been read before.
func (w *rowWatch) markRead(row int) bool {
	return w.isRead[row/32].Or(1<<(row%32))>>(row%32)&1 == 0
}

// watchRows starts to watch a block that has just come for single keys, unless it is as good as a row. It reports
// whether the block is held back from the shared cache, in which case it keeps stored.
func (p *Piece) watchRows(stored []byte, from Tier) (isHeldBack bool) {
	if from == Disk || p.Block == nil || p.Parent.sharedRowBytes == nil || !p.Parent.IsSparse(p.Position, 1) {
		return false
	}
	if from == Store && p.settleAccount() {
		return false
	}
	watch := &rowWatch{isRead: make([]atomic.Uint32, (p.Block.Rows()+31)/32)}
	p.Size += int64(4 * len(watch.isRead))
	if from == Store {
		watch.unshared = stored
		if format.IsCompressed(stored) {
			p.Size += int64(cap(stored))
		}
	}
	p.watch.Store(watch)
	return from == Store
}

// settleAccount follows the fetch of a block from the store, and reports whether it is to be shared at once.
func (p *Piece) settleAccount() (isPaid bool) {
	l := p.File.Layer
	account := &p.Parent.sharedRowBytes[p.Position]
	if account.And(paidFlag-1)&paidFlag != 0 {
		l.blocksLost.Add(1)
	}
	hasNeighbours, losesBlocks := l.hasNeighbours(), l.losesBlocks()
	if losesBlocks && !hasNeighbours { // blocks would only push rows out, so just one stay in memory counts
		account.Store(0)
	}
	if hasNeighbours && !losesBlocks {
		p.markPaid()
		return true
	}
	return false
}

// IsWatched reports whether ShareRow is to be told of the rows that are read from a block.
func (p *Piece) IsWatched() bool { return p.watch.Load() != nil }

// ShareRow follows the finding of a key's candidate row in a watched block that was already in memory.
func (p *Piece) ShareRow(k cell.Row, candidate int) {
	if watch := p.watch.Load(); watch != nil && candidate >= 0 && watch.hasRead(candidate) {
		return
	}
	answer, row := p.answer(nil, k)
	p.share(key.Append(nil, k, p.File.Layer.Index.Schema.Key), answer, row)
}

// share gives the shared cache a block's answer for a key, or the block, or nothing if that is there already.
func (p *Piece) share(encoded []byte, answer Answer, row int) {
	watch := p.watch.Load()
	if watch == nil {
		return
	}
	if !answer.IsStored() { // an absent key is not shared, since it is the caller's and not the table's
		p.ShareBlock()
		return
	}
	if !watch.markRead(row) {
		return
	}
	l := p.File.Layer
	rowBytes := uint32(sharedRowOverhead + len(encoded) + len(answer))
	if watched := watch.bytes.Add(rowBytes); watched > rowBytes && watched >= p.price() {
		l.denseBlocks.Add(1)
		p.ShareBlock()
		return
	}
	switch {
	case watch.unshared == nil:
		if l.Source.Cache.Pattern() == ScatteredKeys { // the row is far less to fetch than the block
			l.postRow(encoded, answer)
		}
	case p.pay(rowBytes):
		p.ShareBlock()
	default:
		l.postRow(encoded, answer)
	}
}

func (p *Piece) price() uint32 { return p.Extent().Length / 2 }

// pay adds a row to its block's account, and reports whether the block is paid for.
func (p *Piece) pay(rowBytes uint32) bool {
	total := p.Parent.sharedRowBytes[p.Position].Add(rowBytes) &^ paidFlag
	isPaid := total > rowBytes && (total >= p.price() || p.File.Layer.hasNeighbours())
	if isPaid {
		p.markPaid()
	}
	return isPaid
}

func (p *Piece) markPaid() {
	p.Parent.sharedRowBytes[p.Position].Store(paidFlag)
	p.File.Layer.blocksPaidFor.Add(1)
}

// ShareBlock ends any watch of a block, and gives it to the shared cache if it was held back.
func (p *Piece) ShareBlock() {
	if !p.IsWatched() {
		return
	}
	if watch := p.watch.Swap(nil); watch != nil && watch.unshared != nil {
		p.File.Layer.Source.post(p.sharedKey(), bytes.Clone(watch.unshared)) // the shared cache is lent no bytes that readers use
	}
}

func (l *Layer) postRow(encoded []byte, answer Answer) {
	var room [rowKeyLength]byte
	name := string(l.appendRowKey(room[:0], xxhash.Sum64(encoded)))
	l.Source.post(name, l.appendSharedRow(make([]byte, 0, checksumBytes+len(encoded)+len(answer)), encoded, answer))
}
