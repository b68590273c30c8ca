package tiers

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
)

// Answer is what a layer, or a server, has for a key: a byte for its kind and then, for a row, a format.Record. It is nil if that is not known.
type Answer []byte

const (
	kindAbsent = iota
	kindDead
	kindRow
)

// Absent is the Answer for a key that is not there.
var Absent = Answer{kindAbsent}

// AppendRowAnswer adds to dst the Answer that is a row of a block, which has that many key columns.
func AppendRowAnswer(dst []byte, block format.Block, keys, row int) Answer {
	return block.AppendRecord(append(dst, kindRow), keys, row)
}

// IsStored reports whether the key is known to be there, with a row or as dead.
func (a Answer) IsStored() bool { return len(a) > 0 && a[0] != kindAbsent }

// IsDead reports whether the layer deletes the key.
func (a Answer) IsDead() bool { return a[0] == kindDead }

// Record lends the row, if there is one.
func (a Answer) Record() (_ format.Record, found bool) { return format.Record(a[1:]), a[0] == kindRow }

const (
	// A row is worth keeping by itself only if it is at most this part of its block.
	minRowsInBlock = 4
	// maxAnswerBytes is well within LargeBlockBytes, so no Claim need cover a kept row.
	maxAnswerBytes = 32 << 10
)

// MaxAnswerBytes returns the size past which a row is not kept by itself.
func (l *Layer) MaxAnswerBytes() int { return min(maxAnswerBytes, l.Index.BlockSize/minRowsInBlock) }

// IsSparse reports whether so few keys are read from a leaf's i-th block that they are worth keeping as rows.
func (p *Piece) IsSparse(i, keys int) bool { return keys*minRowsInBlock <= int(p.Child(i).Count) }

// KeepRow keeps what a block, which was loaded for a key, has for it. uses are as for Rows.Keep. A key that has some
// comes from an older version, and is not kept if it is absent: it may have been erased.
func (p *Piece) KeepRow(k cell.Row, uses int) {
	if !p.Parent.IsSparse(p.Position, 1) {
		return
	}
	var keyRoom [64]byte
	var answerRoom [512]byte
	layer := p.File.Layer
	encoded := key.Append(keyRoom[:0], k, layer.Index.Schema.Key)
	answer, row := p.answer(answerRoom[:0], k)
	if p.Parent.Intact() != nil { // the indexes of a cut file may have led to the wrong block
		return
	}
	if answer.IsStored() || answer != nil && uses == 0 {
		layer.Kept.Keep(encoded, answer, uses)
	}
	p.share(encoded, answer, row)
}

// Expect keeps a cached block for a key that will soon be read. Among scattered keys no block lasts, so it keeps the row too.
func (p *Piece) Expect(k cell.Row) {
	p.Heat.expect()
	if p.File.Layer.Source.Cache.Pattern() == ScatteredKeys {
		p.KeepRow(k, 0)
	}
}

// answer searches a block, and builds the Answer in buffer's memory. That is nil if the row is too large to keep.
func (p *Piece) answer(buffer []byte, k cell.Row) (_ Answer, row int) {
	row = p.Block.Candidate(p.Block.All(), k)
	switch {
	case row < 0 || !p.Block.Confirm(k, row):
		return Absent, 0
	case p.Parent.Dead.Has(p.Position, row):
		return append(buffer, kindDead), row
	}
	answer := AppendRowAnswer(buffer, p.Block, len(k), row)
	if len(answer) > p.File.Layer.MaxAnswerBytes() {
		return nil, row
	}
	return answer, row
}

// KeepAbsence follows the fetch of a leaf for a key, which is given encoded and with its filter's hash. If the filter
// rules the key out, the leaf is not needed for it again.
func (p *Piece) KeepAbsence(encoded []byte, hash uint64) {
	if p.Mapped == nil && !p.Filter.MayContain(hash) {
		p.File.Layer.Kept.Keep(encoded, Absent, 0)
	}
}
