package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// place names a file's root, or a child of a root or leaf.
type place struct {
	file   *file
	parent *piece
	index  int
}

func (p place) isBlock() bool { return p.parent != nil && p.parent.parent != nil }

// home is where the piece is to be found while it is in memory.
func (p place) home() *atomic.Pointer[piece] {
	if p.parent == nil {
		return &p.file.root
	}
	return &p.parent.children[p.index]
}

func (p place) extent() format.Extent {
	if p.parent == nil {
		return p.file.Root
	}
	return p.parent.Child(p.index).Extent
}

// footprint is about what the piece will take in memory. What a compressed block holds is not known until it is read.
func (p place) footprint() int64 {
	length, index := int64(p.extent().Length), p.file.layer.index
	if p.isBlock() && index.Compression != schema.None {
		return max(length, int64(index.BlockSize))
	}
	return length
}

// piece is a checked root, leaf or block. Its bytes never change, and unless they are mapped the collector frees
// them, so a reader can go on using one that the cache has let go.
type piece struct {
	block format.Block
	heat  heat
	// mayHaveLarge says that a leaf's blocks are compressed, or that one is past largeBlockBytes.
	mayHaveLarge bool
	// The rest of what readers use is for roots and leaves. mapped is the whole file, if they are read in place.
	mapped []byte
	// inPlace has a bit for each block that is checked, mapped and not compressed.
	inPlace []atomic.Uint32
	// children is nil if every block can be read in place.
	children []atomic.Pointer[piece]
	format.Node

	place
	residence
	// answered is set, and place is not, if the block is a server's reply.
	answered *answered
	// deflated is set, and block is not, if the block is oversize and still compressed.
	deflated []byte
}

func (p *piece) child(i int) place { return place{p.file, p, i} }

// access says how a reader moves through a file.
type access bool

const (
	// scattered reads load no more than they need, and keep what they load in the cache.
	scattered access = false
	// sequential reads let the system read ahead, and leave the cache as it is.
	sequential access = true
)

// Reads is what one lookup or scan has had to load, and the memory that it loads blocks into.
type Reads struct {
	// Requests counts the pieces that came from the store, or were mapped and had to be checked.
	Requests   int
	SharedHits int
	Bytes      int64

	how   access
	quota *quota
	// With later set, a piece that would have to be fetched is put in wanted, and the error is errCold.
	later  bool
	wanted place
	// batched says that other lookups hold blocks too, so under a Claim a large one is not inflated: the error is errCold.
	batched  bool
	waited   bool
	inflated []byte
}

var errCold = errors.New("not in memory")

// parse checks a piece's bytes, whose CRC is right, and keeps them. mapped is their file, if they are in a mapping.
func (p place) parse(data, mapped []byte) (_ *piece, err error) {
	if p.isBlock() {
		if format.IsCompressed(data) && p.file.layer.isOversize(format.RawLength(data)) {
			return &piece{place: p, deflated: data, residence: residence{size: pieceOverhead + int64(cap(data))}}, nil
		}
		return p.parseBlock(data)
	}
	parsed, index := &piece{place: p, mapped: mapped}, p.file.layer.index
	isLeaf := p.parent != nil
	if parsed.Node, err = format.ParseNode(data, p.extent().Offset, index.Schema.Key, isLeaf); err != nil {
		return nil, p.explain(err)
	}
	parsed.mayHaveLarge = isLeaf && (index.Compression != schema.None || parsed.hasLargeChild())
	if isLeaf && mapped != nil {
		parsed.inPlace = make([]atomic.Uint32, (parsed.Len()+31)/32)
	}
	if parsed.inPlace == nil || index.Compression != schema.None {
		parsed.children = make([]atomic.Pointer[piece], parsed.Len())
	}
	parsed.size = pieceOverhead + int64(cap(data)+pointerBytes*len(parsed.children)) + parsed.Dead.Bytes(parsed.Len())
	return parsed, nil
}

func (p place) parseBlock(stored []byte) (*piece, error) {
	block, err := format.ParseBlock(stored, int(p.parent.Child(p.index).Count), p.file.layer.index.Schema, new([]byte))
	return &piece{place: p, block: block, residence: residence{size: pieceOverhead + int64(cap(block))}}, p.explain(err)
}

// explain adds the place to an error.
func (p place) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at byte %d: %w", p.file.path(), p.extent().Offset, err)
}

// readMapped returns a piece's bytes in a mapping, once their CRC is checked.
func (p place) readMapped(mapped []byte, reads *Reads, how access) ([]byte, error) {
	e := p.extent()
	reads.Requests++
	reads.Bytes += int64(e.Length)
	if how == scattered {
		willNeed(mapped, e)
	}
	data := mapped[e.Offset:e.End():e.End()]
	return data, p.explain(e.Check(data))
}

func (p place) loadNode(ctx context.Context, mapped []byte, reads *Reads) (*piece, error) {
	if mapped == nil {
		return p.fetch(ctx, reads)
	}
	data, err := p.readMapped(mapped, reads, scattered)
	var node *piece
	if err == nil {
		node, err = p.parse(data, mapped)
	}
	if err != nil {
		return nil, p.file.mappingFailed(err)
	}
	if p.home().CompareAndSwap(nil, node) {
		return node, nil
	}
	if winner := p.home().Load(); winner != nil {
		return winner, nil
	}
	return node, nil
}

func (f *file) loadRoot(ctx context.Context, reads *Reads) (*piece, error) {
	if root := f.root.Load(); root != nil {
		return root, nil
	}
	mapped, err := f.mapping()
	if err != nil {
		return nil, err
	}
	return place{file: f}.loadNode(ctx, mapped, reads)
}

// loadLeaf returns a root's i-th leaf. The range index has promised that a search finds one.
func (p *piece) loadLeaf(ctx context.Context, i int, reads *Reads) (*piece, error) {
	if i >= len(p.children) {
		return nil, p.errLastKey()
	}
	if leaf := p.children[i].Load(); leaf != nil {
		return leaf, nil
	}
	return p.child(i).loadNode(ctx, p.mapped, reads)
}

// residentLeaf returns the leaf that can hold a key, if that is in memory.
func (f *file) residentLeaf(key cell.Row) *piece {
	if root := f.root.Load(); root != nil {
		if len(root.children) == 1 { // as in most small layers
			return root.children[0].Load()
		}
		if i := root.Seek(key); i < len(root.children) {
			return root.children[i].Load()
		}
	}
	return nil
}

func (p *piece) errLastKey() error {
	if err := p.intact(); err != nil {
		return err
	}
	return errs.Corrupt("an index in %s ends before the last key that is recorded for it", p.file.path())
}

// mayContain asks a leaf's filter. One that answers for a key is worth its room in the cache.
func (p *piece) mayContain(hash uint64) bool {
	may := p.Filter.MayContain(hash)
	if !may && p.mapped == nil {
		p.heat.touch(0)
	}
	return may
}

// resident returns a leaf's i-th block if it is checked and in memory, and starts loading its front.
// cached is nil if the block is mapped.
func (p *piece) resident(i int) (block format.Block, cached *piece) {
	if i>>5 < len(p.inPlace) && p.inPlace[i>>5].Load()>>(i&31)&1 != 0 {
		block = format.Block(p.mapped[p.Offset(i):])
	} else if i >= len(p.children) {
		return nil, nil
	} else if cached = p.children[i].Load(); cached != nil && cached.block != nil {
		block = cached.block
	} else {
		return nil, nil
	}
	raw.Prefetch(block, 0, p.Front)
	return block, cached
}

// loadBlock gets a leaf's i-th block, which is not resident. It is lent until reads is next used.
func (p *piece) loadBlock(ctx context.Context, i int, reads *Reads) (_ format.Block, cached *piece, err error) {
	if i >= p.Len() {
		return nil, nil, p.errLastKey()
	}
	if err := admitBlock(ctx, p.child(i).footprint()); err != nil {
		return nil, nil, err
	}
	if p.mapped != nil {
		return p.checkMappedBlock(ctx, i, reads)
	}
	if cached, err = p.child(i).fetch(ctx, reads); err != nil {
		return nil, nil, err
	}
	if cached, err = cached.inflated(ctx, reads.quota); err != nil {
		return nil, nil, err
	}
	return cached.block, cached, nil
}

func (p *piece) checkMappedBlock(ctx context.Context, i int, reads *Reads) (block format.Block, cached *piece, err error) {
	at := p.child(i)
	stored, err := at.readMapped(p.mapped, reads, reads.how)
	if err != nil {
		return nil, nil, p.file.mappingFailed(err)
	}
	length := format.RawLength(stored)
	if reads.batched && length > largeBlockBytes && format.IsCompressed(stored) && claimOf(ctx) != nil {
		return nil, nil, errCold
	}
	if err := admitBlock(ctx, length); err != nil {
		return nil, nil, err
	}
	if block, err = format.ParseBlock(stored, int(p.Child(i).Count), p.file.layer.index.Schema, &reads.inflated); err != nil {
		return nil, nil, p.file.mappingFailed(at.explain(err))
	}
	if err := p.intact(); err != nil { // before anything is kept for other readers
		return nil, nil, err
	}
	switch cache := p.file.layer.source.Cache; {
	case !format.IsCompressed(stored):
		p.inPlace[i>>5].Or(1 << (i & 31))
	case reads.how == scattered && p.children != nil && int64(len(block)) < cache.budget && reads.quota.take(int64(len(block))):
		cached = &piece{place: at, block: block}
		if len(block) > maxKeptBytes {
			reads.inflated = nil // it is the cache's now
		} else {
			cached.block = append(format.Block(nil), block...)
		}
		cached.size = pieceOverhead + int64(cap(cached.block))
		cache.add(cached)
	}
	return block, cached, nil
}

// intact reports an error if a root's or leaf's file has been cut since it was mapped. The rest of the last page
// would then read as zeros, with no fault, in blocks that are already checked; the file's last byte faults or is
// zero. Whatever was read from the file counts only once this has passed afterwards.
func (p *piece) intact() error {
	if n := len(p.mapped); n > 0 && p.mapped[n-1] != format.Magic[len(format.Magic)-1] {
		return p.file.errNoMagic()
	}
	return nil
}
