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
// The rows that are read from it are, until so many have been that the block is worth its room.

// sharing is a layer's dealings with the shared cache.
type sharing struct {
	// keyPrefixes is nil while the shared cache is not to be used.
	keyPrefixes        atomic.Pointer[keyPrefixes]
	sharedBlocksInARow atomic.Int32
	// blocksPaidFor have been shared for the rows that were read from them, and blocksLost of those fetched again.
	blocksPaidFor, blocksLost atomic.Int64
	rowSeed                   uint32
}

// unsharedBlock is a block of which the shared cache is given only rows.
type unsharedBlock struct {
	stored []byte
	// isRead has a bit for each row that has been.
	isRead []atomic.Uint32
}

func (u *unsharedBlock) isUnread(row int) bool { return u.isRead[row/32].Load()>>(row%32)&1 == 0 }

// markRead reports whether the row had not been read before.
func (u *unsharedBlock) markRead(row int) bool {
	return u.isRead[row/32].Or(1<<(row%32))>>(row%32)&1 == 0
}

// sharedRowOverhead is about what Redis takes for an entry besides its value.
const sharedRowOverhead = 150

// IsUnshared reports whether the shared cache should hear of the rows that are read from a block, through ShareRow.
func (p *Piece) IsUnshared() bool { return p.unshared.Load() != nil }

// ShareRow follows the finding of a key's candidate row in an unshared block that was already in memory.
func (p *Piece) ShareRow(k cell.Row, candidate int) {
	if u := p.unshared.Load(); u != nil && candidate >= 0 && !u.isUnread(candidate) {
		return
	}
	answer, row := p.answer(nil, k)
	p.share(key.Append(nil, k, p.File.Layer.Index.Schema.Key), answer, row)
}

// share gives the shared cache a block's answer for a key, or the block, or nothing if that is there already.
func (p *Piece) share(encoded []byte, answer Answer, row int) {
	l := p.File.Layer
	switch u := p.unshared.Load(); {
	case u == nil:
		// The shared cache has the block. Its row would be far less to fetch.
		if p.isFromShared && answer.IsStored() && l.Source.Cache.Pattern() == ScatteredKeys {
			l.postRow(encoded, answer)
		}
	case !answer.IsStored(): // an absent key is not shared, since it is the caller's and not the table's
		p.ShareBlock()
	case !u.markRead(row):
	case p.hasPaidForBlock(sharedRowOverhead + len(encoded) + len(answer)):
		p.ShareBlock()
	default:
		l.postRow(encoded, answer)
	}
}

// hasPaidForBlock counts the size of one more of a block's rows, and reports whether it is time to share the block. That is
// at its second row where a block's rows are known to be equally likely, and otherwise once they would take half its room.
func (p *Piece) hasPaidForBlock(rowBytes int) bool {
	l := p.File.Layer
	account := &p.Parent.sharedRowBytes[p.Position]
	total := account.Add(uint32(rowBytes)) &^ paidFlag
	isFirst := total == uint32(rowBytes)
	if isFirst || total < p.Extent().Length/2 && l.Source.Cache.Pattern() != EvenRows {
		return false
	}
	account.Store(paidFlag)
	l.blocksPaidFor.Add(1)
	return true
}

const (
	// paidFlag marks, in a leaf's sharedRowBytes, a block that has been paid for.
	paidFlag = 1 << 31
	// strayLosses are not counted, since a block may be asked for while it is still on its way there.
	strayLosses = 16
)

// settleAccount follows the fetch of a block from the store. A shared cache that has lost a quarter of the blocks that were
// paid for has no room for them, and they would only push its rows out. Then just the reads of one stay in memory count.
func (p *Piece) settleAccount() {
	l := p.File.Layer
	account := &p.Parent.sharedRowBytes[p.Position]
	if account.And(paidFlag-1)&paidFlag != 0 {
		l.blocksLost.Add(1)
	}
	if l.blocksLost.Load() > l.blocksPaidFor.Load()/4+strayLosses && l.Source.Cache.Pattern() != EvenRows {
		account.Store(0)
	}
}

// ShareBlock gives the shared cache a block, if it is unshared.
func (p *Piece) ShareBlock() {
	if !p.IsUnshared() {
		return
	}
	if u := p.unshared.Swap(nil); u != nil {
		p.File.Layer.Source.post(p.sharedKey(), bytes.Clone(u.stored)) // the shared cache is lent no bytes that readers use
	}
}

// holdBack makes a block that has just come from the store unshared, unless it is as good as a row. It keeps stored.
func (p *Piece) holdBack(stored []byte) bool {
	if p.Block == nil || p.Parent.sharedRowBytes == nil || !p.Parent.IsSparse(p.Position, 1) {
		return false
	}
	p.settleAccount()
	words := (p.Block.Rows() + 31) / 32
	p.unshared.Store(&unsharedBlock{stored, make([]atomic.Uint32, words)})
	p.Size += int64(4 * words)
	if format.IsCompressed(stored) {
		p.Size += int64(cap(stored))
	}
	return true
}

func (l *Layer) postRow(encoded []byte, answer Answer) {
	var room [rowKeyLength]byte
	name := string(l.appendRowKey(room[:0], xxhash.Sum64(encoded)))
	l.Source.post(name, l.appendSharedRow(make([]byte, 0, checksumBytes+len(encoded)+len(answer)), encoded, answer))
}
