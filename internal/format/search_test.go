package format_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
)

func encodeLeaf(key []schema.Column, lastKeys []cell.Row) []byte {
	leaf := format.NewNodeBuilder(key)
	leaf.AddPartitionKey(0)
	for _, last := range lastKeys {
		leaf.AddChild(format.Child{}, last, 0)
	}
	return leaf.Finish(nil)
}

func leafOf(t testing.TB, key []schema.Column, lastKeys []cell.Row) *format.Node {
	node, err := format.ParseNode(encodeLeaf(key, lastKeys), 0, key, true)
	require.NoError(t, err)
	return &node
}

func stringRows(keys []string) (rows []cell.Row) {
	for _, key := range keys {
		rows = append(rows, cell.Row{{Bytes: []byte(key)}})
	}
	return rows
}

// checkSearches holds every search of some sorted, distinct strings to a binary search.
func checkSearches(t *testing.T, r *rand.Rand, keys, targets []string) {
	node := leafOf(t, tabletest.Columns(t, "key", "binary"), stringRows(keys))
	// In a key of two columns, the first repeats.
	var pairs []cell.Row
	for _, key := range keys {
		for n := range 1 + r.IntN(1+len(keys)%7) {
			pairs = append(pairs, cell.Row{{Bytes: []byte(key)}, {Int: int64(n)}})
		}
	}
	pairNode := leafOf(t, tabletest.Columns(t, "key", "binary", "n", "int64"), pairs)

	for _, target := range targets {
		sought := cell.Row{{Bytes: []byte(target)}}
		want, isThere := slices.BinarySearch(keys, target)
		located, _ := node.Locate(sought, true)
		if got := node.Seek(sought); got != want || located != want {
			t.Fatalf("%q is sought at %d and located at %d, not %d", target, got, located, want)
		}

		lo := r.IntN(len(keys))
		for _, rows := range []format.Range{node.Keys.All(), {Lo: lo, Hi: lo + 1 + r.IntN(len(keys)-lo)}} {
			row := node.Keys.Candidate(rows, sought)
			found := row >= 0 && node.Keys.Confirm(sought, row)
			if found != (isThere && want >= rows.Lo && want < rows.Hi) || found && row != want {
				t.Fatalf("in %v, %q has the candidate %d, found %t; it belongs at %d, there %t", rows, target, row, found, want, isThere)
			}
		}

		pair := cell.Row{sought[0], {Int: r.Int64N(4)}}
		want, _ = slices.BinarySearchFunc(pairs, pair, func(a, b cell.Row) int {
			return cmp.Or(cell.Compare(&a[0], &b[0]), cell.Compare(&a[1], &b[1]))
		})
		if got := pairNode.Seek(pair); got != want {
			t.Fatalf("%q, %d is sought at %d, not %d", target, pair[1].Int, got, want)
		}
	}
}

func TestStringSearchesAgreeWithABinarySearch(t *testing.T) {
	for name, shape := range tabletest.KeyShapes {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(24) {
				r := rand.New(rand.NewPCG(seed, 0))
				keys := tabletest.SortedKeys(r, 1+r.IntN(2<<(seed%10)), shape)
				targets := []string{"", "\xff\xff"}
				for _, key := range keys {
					targets = append(append(targets, shape(r)), tabletest.Lookalikes(r, key)...)
				}
				checkSearches(t, r, keys, targets)
			}
		})
	}
}

func FuzzStringSearch(f *testing.F) {
	for _, shape := range tabletest.KeyShapes {
		r := rand.New(rand.NewPCG(0, 0))
		f.Add(strings.Join(tabletest.SortedKeys(r, 40, shape), ","), shape(r))
	}
	f.Fuzz(func(t *testing.T, list, target string) {
		keys := slices.Compact(slices.Sorted(strings.SplitSeq(list[:min(len(list), 8<<10)], ",")))
		r := rand.New(rand.NewPCG(0, 0))
		targets := []string{target}
		for _, key := range keys {
			targets = append(targets, tabletest.Lookalikes(r, key)...)
		}
		checkSearches(t, r, keys, targets)
	})
}

// A leaf has every so many keys. From those alone it must tell about which row any other is.
func TestALeafEstimatesWhereEvenlyDrawnKeysAre(t *testing.T) {
	const rows, keys = 150, 45_000
	r := rand.New(rand.NewPCG(0, 0))
	var ints []cell.Row
	for key := int64(-1e7); len(ints) < keys; key += 1 + int64(1000*r.ExpFloat64()) {
		ints = append(ints, cell.Row{{Int: key}})
	}
	decimals := func(r *rand.Rand) string { return fmt.Sprintf("user:%09d", r.IntN(1e9)) }
	for name, all := range map[string][]cell.Row{
		"int64":   ints,
		"decimal": stringRows(tabletest.SortedKeys(r, keys, decimals)),
		"uuid":    stringRows(tabletest.SortedKeys(r, keys, tabletest.KeyShapes["uuid"])),
		"path":    stringRows(tabletest.SortedKeys(r, keys, tabletest.KeyShapes["path"])),
	} {
		column := tabletest.Columns(t, "key", "string")
		if name == "int64" {
			column = tabletest.Columns(t, "key", "int64")
		}
		var lastKeys []cell.Row
		for block := range slices.Chunk(all, rows) {
			lastKeys = append(lastKeys, block[len(block)-1])
		}
		leaf := leafOf(t, column, lastKeys)
		near := 0
		for i, key := range all {
			_, at := leaf.Locate(key, true)
			if at != format.NoFraction && math.Abs(float64(at)/(1<<16)*rows-float64(i%rows)) <= 10 {
				near++
			}
		}
		require.Greater(t, float64(near)/float64(len(all)), 0.85, name)
	}
}

func TestANodeReportsItsMemory(t *testing.T) {
	const children, copies = 400, 200
	key := tabletest.Columns(t, "key", "binary")
	for name, shape := range tabletest.KeyShapes {
		encoded := encodeLeaf(key, stringRows(tabletest.SortedKeys(rand.New(rand.NewPCG(0, 0)), children, shape)))
		nodes := make([]format.Node, copies)
		before := tabletest.LiveHeap()
		for i := range nodes {
			var err error
			nodes[i], err = format.ParseNode(encoded, 0, key, true)
			require.NoError(t, err)
		}
		require.InEpsilon(t, (tabletest.LiveHeap()-before)/copies, nodes[0].HeapBytes(), 0.1, name)
		require.Less(t, nodes[0].HeapBytes(), int64(64*children), name)
		runtime.KeepAlive(encoded)
	}
}

// guessedLeaf is a leaf of blocks of evenly drawn integer keys, each with 100 bytes.
type guessedLeaf struct {
	*format.Node
	blocks []format.Block
	keys   []int64
}

func newGuessedLeaf(t *testing.T, blocks int, gap func(*rand.Rand) int64) *guessedLeaf {
	columns := tabletest.Columns(t, "key", "int64", "value", "binary")
	builder := format.NewBlockBuilder(columns, 1, 16<<10)
	leaf := format.NewNodeBuilder(columns[:1])
	leaf.AddPartitionKey(0)
	l := new(guessedLeaf)
	r := rand.New(rand.NewPCG(0, 0))
	noise := tabletest.Noise(1000)
	var key int64
	var offset uint32
	rows := cell.NewColumns(columns)
	for from := 0; len(l.blocks) < blocks; {
		for rows.Len() < from+200 { // more than a block holds
			key += gap(r)
			rows[1].AppendCell(&cell.Cell{Bytes: noise[rows.Len()%900:][:100]})
			rows[0].AppendCell(&cell.Cell{Int: key})
		}
		encoded, front := builder.Append(nil, rows, from, rows.Len())
		block := format.Block(encoded)
		from += block.Rows()
		l.keys = rows[0].Ints[:from]
		l.blocks = append(l.blocks, block)
		extent := format.Extent{Offset: offset, Length: uint32(len(block))}
		leaf.AddChild(format.Child{Extent: extent, Count: uint16(block.Rows())}, cell.Row{{Int: l.keys[from-1]}}, front)
		offset += extent.Length
	}
	node, err := format.ParseNode(leaf.Finish(nil), offset, columns[:1], true)
	require.NoError(t, err)
	l.Node = &node
	return l
}

// get returns the shares of some gets, of the first keys, for which a guess was made and had loaded the row.
func (l *guessedLeaf) get(g *format.RowGuesser, keys int) (guessed, loaded float64) {
	const gets = 30_000
	r := rand.New(rand.NewPCG(0, 0))
	for range gets {
		key := cell.Row{{Int: l.keys[r.IntN(keys)]}}
		child, at := l.Locate(key, g.Wants())
		if at == format.NoFraction {
			continue
		}
		guessed++
		block, guess := l.blocks[child], l.Guess(child, at)
		g.Prefetch(block, &guess)
		row := block.Seek(key)
		if near := g.Near(block, &guess); row >= near.Lo && row < near.Hi && g.HasLoaded(block, &guess, row) {
			loaded++
		}
		g.Learn(block, &guess, row, []int{1})
	}
	return guessed / gets, loaded / gets
}

func TestAGuesserRestsWhileItSavesNoWaits(t *testing.T) {
	even := newGuessedLeaf(t, 1500, func(r *rand.Rand) int64 { return 1 + int64(1000*r.ExpFloat64()) })
	var g format.RowGuesser
	guessed, _ := even.get(&g, 3000)
	require.Less(t, guessed, 0.05, "a few blocks stay in the processor's cache")
	g = format.RowGuesser{}
	guessed, loaded := even.get(&g, len(even.keys))
	require.Greater(t, guessed, 0.99)
	require.Greater(t, loaded, 0.85)

	clumped := newGuessedLeaf(t, 1500, func(r *rand.Rand) int64 { return 1 + int64(r.IntN(100)/99)<<30 })
	guessed, _ = clumped.get(&g, len(clumped.keys))
	require.Less(t, guessed, 0.2, "the guesses are bad")
	guessed, _ = even.get(&g, len(even.keys))
	require.Greater(t, guessed, 0.7, "it starts again")
}
