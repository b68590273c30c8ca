package parquetcols

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/cistern/cistern/internal/arrowconv"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/schema"
)

// groupPageBytes is about the most for the inflated pages of a row group. A chunk's share follows its size.
const groupPageBytes = 8 << 20

// group is a row group. A column can be read only from front to back, so its slices take turns: each starts on a column
// when the slice before has finished with it, and so they work on different columns at once.
type group struct {
	rows     int64
	inflated float64 // the bytes of its pages
	columns  []groupColumn
	fetched  int64 // the bytes of its first windows
	requests int   // for those
	isWide   bool
	isOpen   bool
}

type groupColumn struct {
	leaves    []*leaf
	isSpooled bool

	// The holder of the turn may use these.
	read   arrowconv.Reader
	finish func() error
	// turn is closed when the latest slice, or else the opening of the group, has finished with the column.
	turn chan struct{}
}

// newGroup describes a row group. It reads nothing.
func (r *Reader) newGroup(index int) *group {
	meta := r.file.meta.RowGroups[index]
	inflated := r.file.inflatedBytes(index)
	var stored float64
	for _, chunk := range meta.Columns {
		stored += float64(max(1, chunk.MetaData.TotalCompressedSize))
	}
	g := &group{rows: meta.NumRows, inflated: inflated, columns: make([]groupColumn, len(r.file.columns))}
	leaves := make([]*leaf, len(meta.Columns))
	for i, chunk := range meta.Columns {
		column := r.file.meta.Schema.Column(i)
		l := &leaf{most: levels{column.MaxDefinitionLevel(), column.MaxRepetitionLevel()}, padsNulls: r.file.byDuckDB}
		l.stored.column = column
		l.pages.entriesLeft = chunk.MetaData.NumValues
		l.pages.aheadBytes = int(groupPageBytes * float64(max(1, chunk.MetaData.TotalUncompressedSize)) / inflated)
		if id := compress.Compression(chunk.MetaData.Codec); id != compress.Codecs.Uncompressed {
			l.pages.codec, _ = compress.GetCodec(id) // checkChunks has found it
		}
		start := chunkStart(chunk.MetaData.DataPageOffset, chunk.MetaData.GetDictionaryPageOffset())
		l.pages.stored = r.chunkAt(start, chunk.MetaData.TotalCompressedSize, stored)
		leaves[i] = l
	}
	var held int64
	for i, n := range r.file.columns {
		var need int64
		for _, chunk := range meta.Columns[n.firstLeaf:n.endLeaf] {
			need += pageCopies * min(max(0, chunk.MetaData.TotalUncompressedSize), usualPagesBytes)
		}
		isSpooled := i > 0 && held+need > maxOpenColumnBytes
		g.columns[i] = groupColumn{leaves: leaves[n.firstLeaf:n.endLeaf], isSpooled: isSpooled, turn: make(chan struct{})}
		if isSpooled {
			g.isWide = true
		} else {
			held += need
		}
	}
	return g
}

// chunkAt returns the bytes of a chunk. It has none if its place is impossible.
func (r *Reader) chunkAt(start, length int64, ofGroup float64) chunkBytes {
	size := r.file.stored.Size()
	if start < 0 || start > size || length < 0 || length > size-start {
		return chunkBytes{fetcher: &r.fetcher, offset: start, end: start}
	}
	share := int64(float64(r.pace.groupBytes) * float64(length) / ofGroup)
	end := min(size, start+length+r.file.chunkPadding)
	return chunkBytes{fetcher: &r.fetcher, offset: start, end: end, windowBytes: min(max(share, r.pace.leastWindow), r.pace.mostWindow)}
}

// chunkPadding returns by how much a file's chunks may be longer than it says. Before 1.2.9, Java's writer left out the
// header of the dictionary page.
func chunkPadding(meta *metadata.FileMetaData) int64 {
	if strings.HasPrefix(meta.GetCreatedBy(), "parquet-mr") && meta.WriterVersion().LessThan(metadata.Parquet816FixedVersion) {
		return 100
	}
	return 0
}

// open starts to inflate a group's first pages, and then gives each column's turn to its first slice.
func (r *Reader) open(g *group, after []chan struct{}) {
	g.isOpen = true
	turns := g.turns()
	r.running.Go(func() {
		for _, turn := range after {
			if ctxwait.Receive(r.ctx, turn) != nil {
				return
			}
		}
		for i := range g.columns {
			c := &g.columns[i]
			column := newAssembler(r.file.columns[i], &r.options.Columns[i].Type, c.leaves, r.convert)
			c.read = column.readRows
			c.finish = column.finish
		}
		if g.isWide {
			r.spoolColumns(g)
		}
		for i := range g.columns {
			for _, l := range g.columns[i].leaves {
				l.pages.readAhead()
			}
			close(turns[i])
		}
	})
}

func (r *Reader) convert(l *leaf, n *node, t *schema.Type) {
	l.read = conversion{
		physical: l.stored.column.PhysicalType(), from: n.scalar, to: t,
		calendar: r.file.calendar, byDuckDB: r.file.byDuckDB, dropNanos: r.options.DropNanos,
	}.of(l.stored.read)
	l.decoded = emptyVector(t)
}

func emptyVector(t *schema.Type) cell.Vector {
	if cell.IsBytes(t) {
		return cell.Vector{Offsets: []int32{0}}
	}
	return cell.Vector{}
}

func (g *group) rowBytes() int { return int(min(g.inflated/float64(g.rows), schema.MaxRowBytes)) }

func (g *group) turns() []chan struct{} {
	turns := make([]chan struct{}, len(g.columns))
	for i := range turns {
		turns[i] = g.columns[i].turn
	}
	return turns
}

// nextRows returns a reader of a column's next rows. It keeps the turn until it has given them all.
func (c *groupColumn) nextRows(ctx context.Context, rows int, areLast bool) arrowconv.Reader {
	previous := c.turn
	own := make(chan struct{})
	c.turn = own
	return func(dst *cell.Vector, count, limit int) error {
		if err := ctxwait.Receive(ctx, previous); err != nil {
			return err
		}
		if err := c.read(dst, count, limit); err != nil {
			return err
		}
		rows -= dst.Len()
		if rows > 0 {
			return nil
		}
		defer close(own)
		if areLast {
			return c.finish()
		}
		return nil
	}
}
