package tiers

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

// Place names a file's root, or a child of a root or leaf.
type Place struct {
	File     *File
	Parent   *Piece
	Position int
}

// IsBlock reports whether the piece is a leaf's child.
func (p Place) IsBlock() bool { return p.Parent != nil && p.Parent.Parent != nil }

// home is where the piece is to be found while it is in memory.
func (p Place) home() *atomic.Pointer[Piece] {
	if p.Parent == nil {
		return &p.File.LoadedRoot
	}
	return &p.Parent.Children[p.Position]
}

// Extent returns where the piece is in its file, and its checksum.
func (p Place) Extent() format.Extent {
	if p.Parent == nil {
		return p.File.Root
	}
	return p.Parent.Child(p.Position).Extent
}

// Footprint is about what the piece will take in memory. What a compressed block holds is not known until it is read.
func (p Place) Footprint() int64 {
	length := int64(p.Extent().Length)
	index := p.File.Layer.Index
	if p.IsBlock() && index.Compression != schema.None {
		return max(length, int64(index.BlockSize))
	}
	return length
}

// Piece is a checked root, leaf or block. Its bytes never change, and unless they are mapped the collector frees
// them, so a reader can go on using one that the cache has let go.
type Piece struct {
	Block format.Block
	Heat  heat
	// watch is set while it matters to the shared cache which of the block's rows are read.
	watch atomic.Pointer[rowWatch]
	// MayHaveLarge says that a leaf's blocks are compressed, or that one is past LargeBlockBytes.
	MayHaveLarge bool
	// The rest of what readers use is for roots and leaves. Mapped is the whole file, if they are read in place.
	Mapped []byte
	// inPlace has a bit for each block that is checked, mapped and not compressed.
	inPlace []atomic.Uint32
	// Children is nil if every block can be read in place.
	Children []atomic.Pointer[Piece]
	format.Node

	Place
	pieceState
	// sharedRowBytes has, in a leaf of a shared layer, the size of the rows that have been shared from each block.
	sharedRowBytes []atomic.Uint32
	// deflated is set, and Block is not, if the block is oversize and still compressed.
	deflated []byte
}

// PlaceOf names a root's or leaf's i-th child.
func (p *Piece) PlaceOf(i int) Place { return Place{p.File, p, i} }

// parse checks a piece's bytes, whose CRC is right, and keeps them. mapped is their file, if they are in a mapping.
func (p Place) parse(data, mapped []byte) (_ *Piece, err error) {
	if p.IsBlock() {
		if format.IsCompressed(data) && p.File.Layer.IsOversize(format.RawLength(data)) {
			oversize := &Piece{Place: p, deflated: data}
			oversize.Size = pieceOverhead + int64(cap(data))
			return oversize, nil
		}
		return p.parseBlock(data)
	}
	parsed := &Piece{Place: p, Mapped: mapped}
	index := p.File.Layer.Index
	isLeaf := p.Parent != nil
	if parsed.Node, err = format.ParseNode(data, p.Extent().Offset, index.Schema.Key, isLeaf); err != nil {
		return nil, p.explain(err)
	}
	parsed.MayHaveLarge = isLeaf && (index.Compression != schema.None || parsed.hasLargeChild())
	if isLeaf && mapped != nil {
		parsed.inPlace = make([]atomic.Uint32, (parsed.Len()+31)/32)
	}
	if parsed.inPlace == nil || index.Compression != schema.None {
		parsed.Children = make([]atomic.Pointer[Piece], parsed.Len())
	}
	if isLeaf && mapped == nil && p.File.Layer.isShared() {
		parsed.sharedRowBytes = make([]atomic.Uint32, parsed.Len())
	}
	parsed.Size = pieceOverhead + int64(cap(data)+pointerBytes*len(parsed.Children)+4*len(parsed.sharedRowBytes)) + parsed.HeapBytes()
	return parsed, nil
}

func (p Place) parseBlock(stored []byte) (*Piece, error) {
	block, err := format.ParseBlock(stored, int(p.Parent.Child(p.Position).Count), p.File.Layer.Index.Schema, new([]byte))
	parsed := &Piece{Place: p, Block: block}
	parsed.Size = pieceOverhead + int64(cap(block))
	return parsed, p.explain(err)
}

// explain adds the place to an error.
func (p Place) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at byte %d: %w", p.File.Path(), p.Extent().Offset, err)
}

// readMapped returns a piece's bytes in a mapping, once their CRC is checked.
func (p Place) readMapped(mapped []byte, reads *Reads, how Access) ([]byte, error) {
	e := p.Extent()
	reads.Requests++
	reads.Bytes += int64(e.Length)
	if how == Scattered {
		willNeed(mapped, e)
	}
	data := mapped[e.Offset:e.End():e.End()]
	return data, p.explain(e.Check(data))
}

func (p Place) loadNode(ctx context.Context, mapped []byte, reads *Reads) (*Piece, error) {
	if mapped == nil {
		return p.fetch(ctx, reads)
	}
	data, err := p.readMapped(mapped, reads, Scattered)
	var node *Piece
	if err == nil {
		node, err = p.parse(data, mapped)
	}
	if err != nil {
		return nil, p.File.MappingFailed(err)
	}
	if p.home().CompareAndSwap(nil, node) {
		return node, nil
	}
	if winner := p.home().Load(); winner != nil {
		return winner, nil
	}
	return node, nil
}

// LoadLeaf returns a root's i-th leaf. The range index has promised that a search finds one.
func (p *Piece) LoadLeaf(ctx context.Context, i int, reads *Reads) (*Piece, error) {
	if i >= len(p.Children) {
		return nil, p.ErrLastKey()
	}
	if leaf := p.Children[i].Load(); leaf != nil {
		return leaf, nil
	}
	return p.PlaceOf(i).loadNode(ctx, p.Mapped, reads)
}

// ResidentLeaf returns the leaf that can hold a key, if that is in memory.
func (f *File) ResidentLeaf(key cell.Row) *Piece {
	if root := f.LoadedRoot.Load(); root != nil {
		if len(root.Children) == 1 { // as in most small layers
			return root.Children[0].Load()
		}
		if i := root.Seek(key); i < len(root.Children) {
			return root.Children[i].Load()
		}
	}
	return nil
}

// ErrLastKey is the error for a search that has gone past a root's or a leaf's last child.
func (p *Piece) ErrLastKey() error {
	if err := p.Intact(); err != nil {
		return err
	}
	return errs.Corrupt("an index in %s ends before the last key that is recorded for it", p.File.Path())
}

// MayContain asks a leaf's filter. One that answers for a key is worth its room in the cache.
func (p *Piece) MayContain(hash uint64) bool {
	may := p.Filter.MayContain(hash)
	if !may && p.Mapped == nil {
		p.Heat.Touch(0)
	}
	return may
}

// Resident is Checked, and starts loading the block's front.
func (p *Piece) Resident(i int) (block format.Block, cached *Piece) {
	block, cached = p.Checked(i)
	if block != nil {
		p.PrefetchFront(block)
	}
	return block, cached
}

// Checked returns a leaf's i-th block if it is checked and in memory. cached is nil if the block is mapped.
func (p *Piece) Checked(i int) (block format.Block, cached *Piece) {
	switch {
	case i>>5 < len(p.inPlace) && p.inPlace[i>>5].Load()>>(i&31)&1 != 0:
		block = format.Block(p.Mapped[p.Offset(i):])
	case i >= len(p.Children):
		return nil, nil
	default:
		cached = p.Children[i].Load()
		if cached == nil || cached.Block == nil {
			return nil, nil
		}
		block = cached.Block
	}
	return block, cached
}

// LoadBlock gets a leaf's i-th block, which is not resident. It is lent until reads is next used.
func (p *Piece) LoadBlock(ctx context.Context, i int, reads *Reads) (_ format.Block, cached *Piece, err error) {
	if i >= p.Len() {
		return nil, nil, p.ErrLastKey()
	}
	if err := AdmitBlock(ctx, p.PlaceOf(i).Footprint()); err != nil {
		return nil, nil, err
	}
	if p.Mapped != nil {
		return p.checkMappedBlock(ctx, i, reads)
	}
	if cached, err = p.PlaceOf(i).fetch(ctx, reads); err != nil {
		return nil, nil, err
	}
	if cached, err = cached.Inflated(ctx, reads.Quota); err != nil {
		return nil, nil, err
	}
	return cached.Block, cached, nil
}

func (p *Piece) checkMappedBlock(ctx context.Context, i int, reads *Reads) (block format.Block, cached *Piece, err error) {
	at := p.PlaceOf(i)
	stored, err := at.readMapped(p.Mapped, reads, reads.Access)
	if err != nil {
		return nil, nil, p.File.MappingFailed(err)
	}
	length := format.RawLength(stored)
	if reads.Batched && length > LargeBlockBytes && format.IsCompressed(stored) && claimOf(ctx) != nil {
		return nil, nil, ErrCold
	}
	if err := AdmitBlock(ctx, length); err != nil {
		return nil, nil, err
	}
	if block, err = format.ParseBlock(stored, int(p.Child(i).Count), p.File.Layer.Index.Schema, &reads.Inflated); err != nil {
		return nil, nil, p.File.MappingFailed(at.explain(err))
	}
	if err := p.Intact(); err != nil { // before anything is kept for other readers
		return nil, nil, err
	}
	switch cache := p.File.Layer.Source.Cache; {
	case !format.IsCompressed(stored):
		p.inPlace[i>>5].Or(1 << (i & 31))
	case reads.Access == Scattered && p.Children != nil && int64(len(block)) < cache.budget && reads.Quota.Take(int64(len(block))):
		cached = &Piece{Place: at, Block: block}
		if len(block) > MaxKeptBytes {
			reads.Inflated = nil // it is the cache's now
		} else {
			cached.Block = append(format.Block(nil), block...)
		}
		cached.Size = pieceOverhead + int64(cap(cached.Block))
		cache.add(cached)
	}
	return block, cached, nil
}

// Intact reports an error if a root's or leaf's file has been cut since it was mapped. The rest of the last page
// would then read as zeros, with no fault, in blocks that are already checked; the file's last byte faults or is
// zero. So call it after reading, and trust what was read only if it passes.
func (p *Piece) Intact() error {
	if n := len(p.Mapped); n > 0 && p.Mapped[n-1] != format.Magic[len(format.Magic)-1] {
		return p.File.errNoMagic()
	}
	return nil
}
