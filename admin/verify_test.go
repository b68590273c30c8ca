package admin_test

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// forgery is a data file of one block, as a faulty writer might make it: every checksum is right.
type forgery struct {
	uncounted  int64 // values that the range index leaves out
	keys       []string
	value      int64
	unfiltered string // a key to leave out of the filter
	leafKey    string
	rootKey    string
	editBlock  func([]byte) []byte
	editEntry  func(*format.File)
	trailing   string
}

// Under rdd-hash a one-letter key goes by its code, so a, c, e and g share partition 1 of 2.
func soundFile() forgery {
	return forgery{keys: []string{"a", "c", "g"}, leafKey: "g", rootKey: "g", editBlock: bytes.Clone, editEntry: func(*format.File) {}}
}

func (f forgery) encode(s *format.Schema, entry *format.File) (data []byte) {
	put := func(piece []byte) format.Extent {
		data = append(data, piece...)
		return format.Extent{Offset: uint32(len(data) - len(piece)), Length: uint32(len(piece)), CRC: format.Checksum(0, piece)}
	}
	keyOf := func(text string) cell.Row { return cell.Row{{Bytes: []byte(text)}} }
	var rows []cell.Row
	leaf, root := format.NewNodeBuilder(s.Key), format.NewNodeBuilder(s.Key)
	for _, text := range f.keys {
		rows = append(rows, append(keyOf(text), cell.Cell{Int: f.value}))
		if text != f.unfiltered {
			leaf.AddPartitionKey(format.FilterHash(key.Append(nil, keyOf(text), s.Key)))
		}
	}
	encoded := tabletest.Block(s.Stored, 1, rows...)
	leaf.AddChild(format.Child{Extent: put(f.editBlock(encoded)), Count: uint16(len(f.keys))}, keyOf(f.leafKey), 0)
	root.AddChild(format.Child{Extent: put(leaf.Finish(nil)), Count: 1}, keyOf(f.rootKey), 0)
	entry.RootCopy = root.Finish(nil)
	entry.Root = put(entry.RootCopy)
	put(format.Footer(entry.Root))
	entry.Size, entry.CRC, entry.Rows = uint32(len(data)), format.Checksum(0, data), uint32(len(f.keys))
	f.editEntry(entry)
	return append(data, f.trailing...)
}

func (f forgery) verify(t *testing.T) error {
	dir := tabletest.DirToDamage(t)
	options := writer.Options{Key: []string{"k"}, Columns: tabletest.Columns(t, "k", "string", "v", "int8"), Partitioner: schema.RDDHash, Partitions: 2}
	tabletest.Write(t, dir, options, []any{"a", 0}, []any{"g", 0})
	layout := tabletest.Inspect(t, dir)
	require.NoError(t, os.WriteFile(layout.Files[0].Path, f.encode(layout.Index.Schema, &layout.Index.Files[0]), 0o666))
	layout.Index.ValueCounts = []int64{int64(len(f.keys)), int64(len(f.keys)) - f.uncounted}
	layout.Reseal(t, dir)
	return admin.Verify(t.Context(), dir, "")
}

func TestVerifyCatchesWhatChecksumsCannot(t *testing.T) {
	require.NoError(t, soundFile().verify(t))
	for _, test := range []struct {
		message string
		spoil   func(*forgery)
	}{
		{`k="c" is out of order`, func(f *forgery) { f.keys = []string{"a", "e", "c", "g"} }},
		{`k="c" is out of order`, func(f *forgery) { f.keys = []string{"a", "c", "c", "g"} }},
		{`k="b" is in the wrong partition`, func(f *forgery) { f.keys[1] = "b" }},
		{`k="c" is missing from its leaf's filter`, func(f *forgery) { f.unfiltered = "c" }},
		// The earliest row's fault is reported, whichever check finds it.
		{`k="c" is missing from its leaf's filter`, func(f *forgery) { f.keys, f.unfiltered = []string{"a", "c", "d", "a", "g"}, "c" }},
		{`k="d" is in the wrong partition`, func(f *forgery) { f.keys, f.unfiltered = []string{"a", "d", "e", "a", "g"}, "e" }},
		{"is not the first key", func(f *forgery) { f.keys = f.keys[1:] }},
		{"does not hold its child's last key", func(f *forgery) { f.leafKey = "c" }},
		{"does not hold its child's last key", func(f *forgery) { f.rootKey = "i" }},
		{`column "v" is not of its type`, func(f *forgery) { f.value = 128 }},
		{"the head of a key string", func(f *forgery) {
			f.editBlock = func(b []byte) []byte { return bytes.Replace(b, []byte("\x00\x00\x00c"), []byte("\x00\x00\x00d"), 1) }
		}},
		{"3 rows, not 4", func(f *forgery) { f.editEntry = func(e *format.File) { e.Rows++ } }},
		{"not the same as its copy", func(f *forgery) { f.editEntry = func(e *format.File) { e.RootCopy[0]++ } }},
		{"not the same as its copy", func(f *forgery) { f.editEntry = func(e *format.File) { e.RootCopy = e.RootCopy[1:] } }},
		{"as a whole does not match", func(f *forgery) { f.editEntry = func(e *format.File) { e.CRC++ } }},
		{"least or greatest", func(f *forgery) { f.editEntry = func(e *format.File) { e.Greatest = e.Least } }},
		{"the last key", func(f *forgery) { f.editEntry = func(e *format.File) { e.LastKey = e.FirstKey } }},
		{"does not count the values", func(f *forgery) { f.uncounted = 1 }},
		{"above the number of rows", func(f *forgery) { f.uncounted = -1 }},
		{"goes on past its", func(f *forgery) { f.trailing = "x" }},
	} {
		f := soundFile()
		test.spoil(&f)
		err := f.verify(t)
		require.ErrorIs(t, err, reader.ErrCorrupt, test.message)
		require.ErrorContains(t, err, test.message)
	}
}

func TestVerifyOverlapsItsRoundTrips(t *testing.T) {
	const roundTrip = 20 * time.Millisecond
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for name, test := range map[string]struct {
		options writer.Options
		items   []tabletest.Item
		most    int
	}{
		"many leaves": {writer.Options{BlockSize: 256}, distinctItems(20_000, 40), 20},
		"many files":  {writer.Options{Partitioner: schema.Hash, Partitions: 64}, distinctItems(1000, 1), 20},
		"many bytes":  {writer.Options{}, distinctItems(32, 1<<20), 8},
	} {
		dir := tabletest.DirToDamage(t)
		test.options.Key = []string{"id"}
		tabletest.Write(t, dir, test.options, test.items...)
		synctest.Test(t, func(t *testing.T) { // its clock moves only by these sleeps
			began := time.Now()
			require.NoError(t, admin.Verify(t.Context(), slowed(dir, roundTrip), ""))
			assert.LessOrEqual(t, int(time.Since(began)/roundTrip), test.most, name)
		})
	}
}

func distinctItems(n, textBytes int) []tabletest.Item {
	items := tabletest.Items(n, strings.Repeat("x", textBytes))
	for i := range items {
		items[i].Text += strconv.Itoa(i)
	}
	return items
}

func TestVerifyReadsAFileLargerThanItsWindow(t *testing.T) {
	dir, items := tabletest.DirToDamage(t), tabletest.Items(900, strings.Repeat("x", 10_000))
	for i := range items {
		items[i].Text += strings.Repeat("y", i)
	}
	items[len(items)-2].Text = strings.Repeat("spans three windows", 500_000)
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	require.NoError(t, admin.Verify(t.Context(), dir, ""))

	file := tabletest.Inspect(t, dir).Files[0]
	require.Greater(t, len(file.Data), 8<<20)
	file.Data[8<<20]++
	require.NoError(t, os.WriteFile(file.Path, file.Data, 0o666))
	require.ErrorIs(t, admin.Verify(t.Context(), dir, ""), reader.ErrCorrupt)
}
