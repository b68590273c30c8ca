package engine

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/edsrzf/mmap-go"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/raw"
	"github.com/cistern/cistern/schema"
)

// file is one data file.
type file struct {
	*format.File
	layer     *layer
	firstWord uint64 // the key.Word of its first key
	root      atomic.Pointer[root]

	mu     sync.Mutex
	opened bool      // whether to map it is settled
	mapped mmap.MMap // written under mu, before root is set
}

// Linux allows a process 65,530 mappings by default, and Go's runtime dies if it cannot make its own.
// Past maxMappings, a file is read by ranges like those of any other store.
var (
	maxMappings int32 = 1 << 15
	mappings    atomic.Int32
)

type root struct {
	format.Node
	leaves []atomic.Pointer[leaf]
}

type leaf struct {
	format.Node
	// inPlace has a bit for each block that is checked, mapped and not compressed.
	inPlace []atomic.Uint32
	// cached is nil if every block can be read in place.
	cached []atomic.Pointer[cachedBlock]
}

// access says how a reader moves through a file.
type access bool

const (
	// scattered reads load no more than they need, and keep what they load in the cache.
	scattered access = true
	// sequential reads let the system read ahead, and leave the cache as it is.
	sequential access = false
)

// Reads is what one lookup or scan has had to load, and the memory that it loads blocks into.
type Reads struct {
	Requests int
	Bytes    int64

	stored, inflated []byte
}

func (f *file) path() string { return format.FilePath(f.layer.index.WriteID, f.Name) }

func (f *file) mapping() []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mapped
}

func (f *file) mapOnce() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.opened || f.layer.dir == nil {
		return nil
	}
	name, err := f.layer.dir.Path(f.path())
	if err != nil {
		return err
	}
	opened, err := os.Open(name)
	if err != nil {
		return catalog.Explain(f.path(), err)
	}
	defer opened.Close() // the mapping outlives it
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	if info.Size() != int64(f.Size) {
		return errs.Corrupt("%s has %d bytes, not %d", f.path(), info.Size(), f.Size)
	}
	if mappings.Add(1) > maxMappings {
		mappings.Add(-1)
	} else if f.mapped, err = mmap.MapRegion(opened, int(f.Size), mmap.RDONLY, 0, 0); err != nil {
		mappings.Add(-1)
		return fmt.Errorf("map %s: %w", name, err)
	}
	f.opened = true
	return nil
}

func (f *file) unmap() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mapped != nil {
		_ = f.mapped.Unmap() // it fails only for memory that is not a mapping
		mappings.Add(-1)
	}
}

// intact reports an error if the file has been cut since it was mapped. The rest of the last page would then
// read as zeros, with no fault, in blocks that are already checked; the file's last byte faults or is zero.
// Whatever was read from the file counts only once this has passed afterwards.
func (f *file) intact() error {
	if n := len(f.mapped); n > 0 && f.mapped[n-1] != format.Magic[len(format.Magic)-1] {
		return f.errNoMagic()
	}
	return nil
}

func (f *file) errNoMagic() error {
	return errs.Corrupt("%s does not end as a data file does: it is damaged, or was cut short while open", f.path())
}

// read returns the checked bytes of an extent: in the mapping if there is one, and else in buffer's memory.
func (f *file) read(ctx context.Context, e format.Extent, buffer *[]byte, reads *Reads, how access) ([]byte, error) {
	reads.Requests++
	reads.Bytes += int64(e.Length)
	var data []byte
	if f.mapped != nil {
		if data = f.mapped[e.Offset:e.End():e.End()]; how == scattered {
			willNeed(f.mapped, e)
		}
	} else {
		*buffer = slices.Grow((*buffer)[:0], int(e.Length))[:e.Length]
		if err := catalog.ReadAt(ctx, f.layer.store, f.path(), *buffer, int64(e.Offset)); err != nil {
			return nil, err
		}
		data = *buffer
	}
	return data, f.at(e, e.Check(data))
}

// at adds the place to an error.
func (f *file) at(e format.Extent, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at byte %d: %w", f.path(), e.Offset, err)
}

func (f *file) readNode(ctx context.Context, e format.Extent, isLeaf bool, reads *Reads) (format.Node, error) {
	data, err := f.read(ctx, e, new([]byte), reads, scattered)
	if err != nil {
		return format.Node{}, err
	}
	node, err := format.ParseNode(data, e.Offset, f.layer.index.Schema.Key, isLeaf)
	return node, f.at(e, err)
}

func (f *file) loadRoot(ctx context.Context, reads *Reads) (*root, error) {
	if r := f.root.Load(); r != nil {
		return r, nil
	}
	if err := f.mapOnce(); err != nil {
		return nil, err
	}
	node, err := f.readNode(ctx, f.Root, false, reads)
	if err != nil {
		return nil, err
	}
	f.root.CompareAndSwap(nil, &root{node, make([]atomic.Pointer[leaf], node.Len())})
	return f.root.Load(), nil
}

// loadLeaf returns a root's i-th leaf. The range index has promised that a search finds one.
func (f *file) loadLeaf(ctx context.Context, r *root, i int, reads *Reads) (*leaf, error) {
	if i >= len(r.leaves) {
		return nil, f.errLastKey()
	}
	if l := r.leaves[i].Load(); l != nil {
		return l, nil
	}
	node, err := f.readNode(ctx, r.Child(i).Extent, true, reads)
	if err != nil {
		return nil, err
	}
	l := &leaf{Node: node, inPlace: make([]atomic.Uint32, (node.Len()+31)/32)}
	if f.mapped == nil || f.layer.index.Compression != schema.None {
		l.cached = make([]atomic.Pointer[cachedBlock], node.Len())
	}
	r.leaves[i].CompareAndSwap(nil, l)
	return r.leaves[i].Load(), nil
}

func (f *file) errLastKey() error {
	return errs.Corrupt("an index in %s ends before the last key that is recorded for it", f.path())
}

// resident returns a leaf's i-th block if it is checked and in memory, and starts loading its front.
func (f *file) resident(l *leaf, i int) (block format.Block) {
	if i>>5 < len(l.inPlace) && l.inPlace[i>>5].Load()>>(i&31)&1 != 0 {
		block = format.Block(f.mapped[l.Offset(i):])
	} else if i >= len(l.cached) {
		return nil
	} else if cached := l.cached[i].Load(); cached != nil {
		block = cached.use()
	} else {
		return nil
	}
	raw.Prefetch(block, 0, l.Front)
	return block
}

// loadBlock reads and checks a leaf's i-th block. Unless it is mapped, the block is lent until reads is next used.
func (f *file) loadBlock(ctx context.Context, l *leaf, i int, reads *Reads, how access) (format.Block, error) {
	if i >= l.Len() {
		return nil, f.errLastKey()
	}
	child := l.Child(i)
	stored, err := f.read(ctx, child.Extent, &reads.stored, reads, how)
	if err != nil {
		return nil, err
	}
	block, err := format.ParseBlock(stored, int(child.Count), f.layer.index.Schema, &reads.inflated)
	if err == nil {
		err = f.intact() // before anything is kept for other readers
	}
	switch {
	case err != nil:
		return nil, f.at(child.Extent, err)
	case f.mapped != nil && !format.IsCompressed(stored):
		l.inPlace[i>>5].Or(1 << (i & 31))
	case how == scattered && l.cached != nil:
		f.layer.cache.add(&l.cached[i], block)
	}
	return block, nil
}
