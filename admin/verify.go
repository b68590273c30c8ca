package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/store"
)

const (
	// parallelReads is enough to keep a distant store busy on few cores. The files share them, up to maxWindows each.
	parallelReads = 16
	maxWindows    = 8
	// leavesPerWindow is how many leaves are read ahead for each window. Small blocks make many small leaves.
	leavesPerWindow = 4
)

// Verify reads every byte of a version: a number, a staged write's id, or "" for the current one. It checks each
// checksum, each value, each row's order and partition, and that the indexes and filters lead to every row.
// A version that is collected meanwhile gives ErrNoVersion, not ErrCorrupt.
func Verify(ctx context.Context, st store.Store, version string) error {
	manifest, err := catalog.Resolve(ctx, st, version)
	if err != nil {
		return err
	}
	return explainIfExpired(ctx, st, verify(ctx, st, manifest), manifest)
}

func verify(ctx context.Context, st store.Store, manifest catalog.Version) error {
	for _, layer := range manifest.Layers {
		index, err := manifest.LoadLayer(ctx, st, layer)
		if err != nil {
			return err
		}
		if err := verifyLayer(ctx, st, index); err != nil {
			return err
		}
	}
	return nil
}

func verifyLayer(ctx context.Context, st store.Store, index *format.RangeIndex) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(runtime.GOMAXPROCS(0), parallelReads))
	var mu sync.Mutex
	values := format.NewValueCounter(index.Schema)
	for i := range index.Files {
		group.Go(func() error {
			file := &index.Files[i]
			v := verifier{
				index: index, file: file, row: make(cell.Row, len(index.Schema.Stored)), values: format.NewValueCounter(index.Schema),
				object: object{st, format.FilePath(index.WriteID, file.Name)},
			}
			if err := v.checkFile(ctx, min(parallelReads/len(index.Files)+1, maxWindows)); err != nil {
				return fmt.Errorf("%s near byte %d: %w", v.path, v.place, err)
			}
			mu.Lock()
			defer mu.Unlock()
			values.Merge(&v.values)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if len(index.ValueCounts) > 0 && !slices.Equal(index.ValueCounts, values.Counts()) {
		return errs.Corrupt("%s does not count the values that its files have", format.RangeIndexPath(index.WriteID))
	}
	return nil
}

// verifier checks one data file.
type verifier struct {
	object
	data  *sweep
	index *format.RangeIndex
	file  *format.File
	place uint32 // the offset of the piece being checked

	rows, dead        int64
	row               cell.Row
	key, lastKey      []byte // encoded
	extremes          format.Extremes
	values            format.ValueCounter
	scratch, inflated []byte
}

func (v *verifier) checkFile(ctx context.Context, windows int) error {
	v.data = v.sweep(ctx, v.file.Size, windows)
	defer v.data.stop()
	rootRead := v.readAhead(ctx, []format.Extent{v.file.Root}, 1)
	defer rootRead.stop()
	root, err := v.readNode(rootRead, v.file.Root, false)
	if err != nil {
		return err
	}
	// A leaf is needed before its blocks but stored after them, so leaves are read apart from the sweep.
	extents := make([]format.Extent, root.Len())
	for i := range extents {
		extents[i] = root.Child(i).Extent
	}
	leaves := v.readAhead(ctx, extents, leavesPerWindow*windows)
	defer leaves.stop()
	for i := range root.Len() {
		if err := v.checkLeaf(leaves, root.Child(i)); err != nil {
			return err
		}
		if err := v.checkIndexKey(&root, i); err != nil {
			return err
		}
	}
	v.place = uint32(v.file.Root.End())
	footer, err := v.data.take(v.file.Root.End(), int64(format.FooterBytes))
	if err != nil {
		return err
	}
	least, greatest := v.extremes.Encode(v.index.Schema.Key)
	switch {
	case !bytes.Equal(footer, format.Footer(v.file.Root)):
		return errs.Corrupt("the footer is wrong")
	case v.data.crc != v.file.CRC:
		return errs.Corrupt("the file as a whole does not match its checksum")
	case v.rows != int64(v.file.Rows):
		return errs.Corrupt("the file has %d rows, not %d", v.rows, v.file.Rows)
	case v.dead != int64(v.file.Dead):
		return errs.Corrupt("the file has %d dead keys, not %d", v.dead, v.file.Dead)
	case !bytes.Equal(v.lastKey, v.file.LastKey) || !bytes.Equal(least, v.file.Least) || !bytes.Equal(greatest, v.file.Greatest):
		return errs.Corrupt("the last key, or a least or greatest value, is not what the range index says")
	}
	return v.checkEnd(ctx)
}

// checkEnd checks that the file has nothing after its recorded size.
func (v *verifier) checkEnd(ctx context.Context) error {
	switch err := v.store.ReadAt(ctx, v.path, make([]byte, 1), int64(v.file.Size)); {
	case err == nil:
		return errs.Corrupt("the file goes on past its %d bytes", v.file.Size)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil
	default:
		return err
	}
}

func (v *verifier) readNode(nodes *readAhead, e format.Extent, isLeaf bool) (format.Node, error) {
	v.place = e.Offset
	data, err := nodes.next()
	if err != nil {
		return format.Node{}, err
	}
	if err := e.Check(data); err != nil {
		return format.Node{}, err
	}
	if !isLeaf && len(v.file.RootCopy) > 0 && !bytes.Equal(v.file.RootCopy, data) {
		return format.Node{}, errs.Corrupt("the root is not the same as its copy in the range index")
	}
	return format.ParseNode(data, e.Offset, v.index.Schema.Key, isLeaf)
}

func (v *verifier) checkLeaf(leaves *readAhead, child format.Child) error {
	leaf, err := v.readNode(leaves, child.Extent, true)
	if err != nil {
		return err
	}
	if leaf.Len() != int(child.Count) {
		return errs.Corrupt("a leaf has %d blocks, not %d", leaf.Len(), child.Count)
	}
	dead, err := leaf.Dead.Count()
	if err != nil {
		return err
	}
	mayContain := leaf.Filter.Audit()
	deadBefore := v.dead
	for i := range leaf.Len() {
		if err := v.checkBlock(&leaf, i, mayContain); err != nil {
			return err
		}
		if err := v.checkIndexKey(&leaf, i); err != nil {
			return err
		}
	}
	if v.dead-deadBefore != dead {
		return errs.Corrupt("a leaf marks as dead a row that it does not have")
	}
	return nil
}

// checkIndexKey checks that a node holds the last key of the child that has just been read.
func (v *verifier) checkIndexKey(node *format.Node, child int) error {
	columns := v.index.Schema.Key
	v.scratch = node.Keys.Row(child, v.row[:len(columns)], v.scratch[:0])
	v.key = key.Append(v.key[:0], v.row[:len(columns)], columns)
	if !bytes.Equal(v.key, v.lastKey) {
		return errs.Corrupt("an index does not hold its child's last key")
	}
	return node.Keys.CheckHeads(len(columns), child)
}

func (v *verifier) checkBlock(leaf *format.Node, at int, mayContain func(uint64) bool) error {
	child := leaf.Child(at)
	v.place = child.Offset
	stored, err := v.data.take(int64(child.Offset), int64(child.Length))
	if err != nil {
		return err
	}
	if err := child.Check(stored); err != nil {
		return err
	}
	s := v.index.Schema
	block, err := format.ParseBlock(stored, int(child.Count), s, &v.inflated)
	for row := 0; err == nil && row < block.Rows(); row++ {
		v.scratch = block.Row(row, v.row, v.scratch[:0])
		if err = block.CheckHeads(len(s.Key), row); err == nil {
			err = v.checkRow(leaf.Dead.Has(at, row), mayContain)
		}
	}
	return err
}

func (v *verifier) checkRow(dead bool, mayContain func(uint64) bool) error {
	s := v.index.Schema
	values := v.row
	if dead {
		v.dead++
		values = values[:len(s.Key)]
	} else {
		v.values.Add(v.row)
	}
	for slot := range values {
		if column := &s.Stored[slot]; !v.row[slot].Null && !cell.Valid(&column.Type, &v.row[slot]) {
			return errs.Corrupt("a value in column %q is not of its type, %s", column.Name, column.Type)
		}
	}
	partitionKey := v.row[:len(s.PartitionKey)]
	wholeKey := v.row[:len(s.Key)]
	hash := format.FilterHash(key.Append(v.key[:0], partitionKey, s.Key))
	v.key = key.Append(v.key[:0], wholeKey, s.Key)
	var fault string
	switch {
	case v.rows == 0 && !bytes.Equal(v.key, v.file.FirstKey):
		fault = "is not the first key that the range index gives"
	case bytes.Compare(v.key, v.lastKey) <= 0:
		fault = "is out of order"
	case v.index.Partition(partitionKey, v.key, s.Key) != v.file.Partition:
		fault = "is in the wrong partition"
	case !mayContain(hash):
		fault = "is missing from its leaf's filter"
	default:
		v.rows++
		v.extremes.Add(wholeKey)
		v.key, v.lastKey = v.lastKey, v.key
		return nil
	}
	return errs.Corrupt("the key %s %s", cell.Describe(wholeKey, s.Key), fault)
}
