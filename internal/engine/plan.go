package engine

import (
	"bytes"
	"math"
	"sort"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tiers"
)

// plan is a query that is ready to run on a version. It says which files, leaves, blocks and rows are in range, and in
// which order to take them.
type plan struct {
	*query.Query
	step                     int // 1, or -1 in reverse
	encodedStart, encodedEnd []byte
	startWord, endWord       uint64 // the key.Word of each, which settles most comparisons
	keys                     int    // how many columns the key has
	shared                   int    // how many leading columns Start and End agree on
	// filtered says that all the range has one partition key, whose hash is known.
	filtered bool
	hash     uint64
	// left is how many more rows the limit allows. dropped counts those that were hidden, dead or failed a condition.
	left, dropped int
	// hits is how many queries in a row have had rows in range, of those that this plan was prepared for before.
	hits int
	// expected is how many it is likely to drop, going by the queries before it. Only fetching ahead for it sets that.
	expected int
}

// prepare must come before any other use. It returns how many tracks can have rows in range.
func (q *plan) prepare(v *Version, of *query.Query) (tracks int) {
	s := v.Schema
	q.Query = of
	q.step = 1
	if q.Reverse {
		q.step = -1
	}
	q.left = math.MaxInt
	if q.Limit > 0 {
		q.left = q.Limit
	}
	q.dropped = 0
	q.keys = len(s.Key)
	q.shared = sharedColumns(of)
	q.filtered = q.shared >= len(s.PartitionKey)

	hashed := min(q.shared, len(s.PartitionKey))
	partitionKey := key.Append(q.encodedStart[:0], q.Start[:hashed], s.Key)
	q.encodedStart = key.Append(partitionKey, q.Start[hashed:], s.Key[hashed:])
	q.encodedEnd = key.Append(q.encodedEnd[:0], q.End, s.Key)
	q.startWord = key.Word(q.encodedStart)
	q.endWord = key.Word(q.encodedEnd)
	if !q.filtered {
		return len(v.tracks)
	}
	q.hash = format.FilterHash(partitionKey)
	return len(v.levels)
}

func sharedColumns(q *query.Query) (n int) {
	for n < min(len(q.Start), len(q.End)) && cell.Compare(&q.Start[n], &q.End[n]) == 0 {
		n++
	}
	return n
}

// IsDirect reports whether a query needs at most one cursor in each layer, and has no condition to pass rows over.
// Until it has given many rows, it has then cost little more than a lookup.
func (v *Version) IsDirect(q *query.Query) bool {
	return len(q.Where) == 0 && (sharedColumns(q) >= len(v.Schema.PartitionKey) || len(v.tracks) <= len(v.levels))
}

// track returns one of those that prepare counted.
func (q *plan) track(v *Version, i int) track {
	if !q.filtered {
		return v.tracks[i]
	}
	l := &v.levels[i]
	return track{l, &l.Runs[l.RunOf(q.Start)]}
}

// filesOf returns those of a track's files that are still to be looked at, of which the query may need the next.
func (q *plan) filesOf(t track) []tiers.File {
	files := t.run.From(q.encodedStart, q.startWord)
	if q.Reverse {
		files = files[:sort.Search(len(files), func(i int) bool { return q.endsBefore(files[i].FirstKey) })]
	}
	return q.skipFiles(files)
}

// nextFile returns the one of some files that the query comes to first.
func (q *plan) nextFile(files []tiers.File) *tiers.File {
	if q.Reverse {
		return &files[len(files)-1]
	}
	return &files[0]
}

// laterFiles returns all the others.
func (q *plan) laterFiles(files []tiers.File) []tiers.File {
	if q.Reverse {
		return files[:len(files)-1]
	}
	return files[1:]
}

// skipFiles drops files until the next is one that the query may need.
func (q *plan) skipFiles(files []tiers.File) []tiers.File {
	for len(files) > 0 {
		f := q.nextFile(files)
		if f.FirstWord >= q.endWord && q.endsBefore(f.FirstKey) {
			break
		}
		if q.mayMatch(f) {
			return files
		}
		files = q.laterFiles(files)
	}
	return nil
}

// mayMatch reports false only if a file's least and greatest values rule out all its keys. No other column may
// rule a file out: a row that fails a condition still hides the older rows with its key.
func (q *plan) mayMatch(f *tiers.File) bool {
	at := q.shared
	if !f.MayHold(q.Start[:at]) {
		return false
	}
	if len(q.Where) == 0 && (at == 0 || at >= max(len(q.Start), len(q.End))) {
		return true
	}
	least, greatest := f.Bounds()
	if at < len(q.Start) && cell.Compare(&greatest[at], &q.Start[at]) < 0 {
		return false
	}
	if at < len(q.End) {
		order := cell.Compare(&least[at], &q.End[at])
		if order > 0 || order == 0 && at == len(q.End)-1 && !q.ThroughEnd {
			return false
		}
	}
	for i := range q.Where {
		c := &q.Where[i]
		if c.Slot < q.keys && !c.MayAccept(&least[c.Slot], &greatest[c.Slot]) {
			return false
		}
	}
	return true
}

// probe returns the way to the row of a file that the query comes to first.
func (q *plan) probe(f *tiers.File) probe {
	return probe{file: f, key: q.Start, query: q, filtered: q.filtered, hash: q.hash}
}

// firstChild returns the child of a root or leaf that the query comes to first.
func (q *plan) firstChild(node *tiers.Piece) int {
	if q.Reverse {
		return min(q.endIn(node.Keys), node.Len()-1)
	}
	return node.Seek(q.Start)
}

// lastChild returns the one that it comes to last, and whether the range surely ends there.
func (q *plan) lastChild(node *tiers.Piece) (last int, ends bool) {
	if q.Reverse {
		last = node.Seek(q.Start)
		return last, last > 0
	}
	last = q.endIn(node.Keys)
	return min(last, node.Len()-1), last < node.Len()
}

// blocksWanted returns about how many of a leaf's blocks, from the i-th, will give all the rows that the limit allows.
// It grows with the rows that have been dropped, so that a long search does not wait for every few blocks.
func (q *plan) blocksWanted(leaf *tiers.Piece, i int) int64 {
	const many = math.MaxInt32
	if q.Limit == 0 {
		return many
	}
	rows := int64(min(q.left, many)) + (tiers.SpanGrowth-1)*int64(max(q.dropped, q.expected))
	// The first block may have few rows in range, and the last is rounded up.
	return min(rows/max(int64(leaf.Child(i).Count), 1)+2, many)
}

// span returns the blocks of a leaf to fetch from the i-th on: those that are wanted, and within some bytes. It is
// given the bytes that have been fetched so far, since each span is larger than the last.
func (q *plan) span(leaf *tiers.Piece, i int, fetched, most int64) tiers.Span {
	last, ends := q.lastChild(leaf)
	blocks := min(int64((last-i)*q.step+1), q.blocksWanted(leaf, i))
	bytes := int64(tiers.OpenSpanBytes)
	if ends || q.Limit > 0 {
		bytes = tiers.BoundedSpanBytes
	}
	return leaf.Span(i, q.step, int(blocks), min(max(bytes, (tiers.SpanGrowth-1)*fetched), most))
}

// endIn returns the first row of a block that is past the range. In an index, that is the last child in range.
func (q *plan) endIn(b format.Block) int { return q.endWithin(b, b.All()) }

func (q *plan) endWithin(b format.Block, r format.Range) int {
	if q.ThroughEnd {
		return b.Narrow(r, q.End).Hi
	}
	return b.SeekIn(r, q.End)
}

// endsBefore reports whether an encoded key is past the range.
func (q *plan) endsBefore(encoded []byte) bool {
	order := bytes.Compare(encoded[:min(len(encoded), len(q.encodedEnd))], q.encodedEnd)
	return order > 0 || order == 0 && !q.ThroughEnd
}

// rowsIn returns the rows of a block that are in range. Unless mayStart, the block is known to have none before it.
func (q *plan) rowsIn(b format.Block, mayStart bool) (from, to int) {
	r := b.Narrow(b.All(), q.Start[:q.shared])
	if q.shared > 0 && q.shared < max(len(q.Start), len(q.End)) {
		b.PrefetchColumn(q.shared, r.Lo, r.Hi)
	}
	// Neither search waits for the other's result, so the processor overlaps them.
	from = r.Lo
	if mayStart {
		from = b.SeekIn(r, q.Start)
	}
	return from, max(q.endWithin(b, r), from)
}
