package tabletest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Layout is a table's current version, taken apart.
type Layout struct {
	Manifest catalog.Version
	Index    *format.RangeIndex
	Files    []File
}

// File is a data file, taken apart.
type File struct {
	Path   string // in the file system
	Data   []byte
	Leaves []format.Child
	Blocks []format.Child
}

// Bytes lends a piece of the file.
func (f *File) Bytes(e format.Extent) []byte { return f.Data[e.Offset:e.End()] }

// Path returns the file that holds an object.
func Path(t testing.TB, dir store.Dir, name string) string {
	t.Helper()
	path, err := dir.Path(name)
	require.NoError(t, err)
	return path
}

// ReadFile returns a file's contents.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// Inspect takes a table apart.
func Inspect(t testing.TB, dir store.Dir) (l Layout) {
	t.Helper()
	var err error
	l.Manifest, err = catalog.Current(t.Context(), dir)
	require.NoError(t, err)
	l.Index, err = l.Manifest.LoadLayer(t.Context(), dir, l.Manifest.Layers[0])
	require.NoError(t, err)
	for _, entry := range l.Index.Files {
		file := File{Path: Path(t, dir, format.FilePath(l.Index.WriteID, entry.Name))}
		file.Data = ReadFile(t, file.Path)
		children := func(e format.Extent, isLeaf bool) (found []format.Child) {
			node, err := format.ParseNode(file.Bytes(e), e.Offset, l.Index.Schema.Key, isLeaf)
			require.NoError(t, err)
			for i := range node.Len() {
				found = append(found, node.Child(i))
			}
			return found
		}
		file.Leaves = children(entry.Root, false)
		for _, leaf := range file.Leaves {
			file.Blocks = append(file.Blocks, children(leaf.Extent, true)...)
		}
		l.Files = append(l.Files, file)
	}
	return l
}

// Reseal writes the layout's range index and manifest back, and makes every checksum above them right.
func (l *Layout) Reseal(t testing.TB, dir store.Dir) {
	t.Helper()
	put := func(name string, data []byte) format.Ref {
		require.NoError(t, os.WriteFile(Path(t, dir, name), data, 0o666))
		return format.RefTo(name, data)
	}
	index, err := l.Index.Encode()
	require.NoError(t, err)
	l.Manifest.Layers[0] = catalog.LayerOf(l.Index, put(l.Manifest.Layers[0].Path, index))
	manifest, err := l.Manifest.Encode()
	require.NoError(t, err)
	put(format.PointerPath, format.EncodePointer(put(l.Manifest.Ref.Path, manifest)))
}

// DropHints leaves a table of one layer as a writer that knows no hints would: its pointer names no range index, and
// that has no copies of roots.
func DropHints(t testing.TB, dir store.Dir) {
	t.Helper()
	layout := Inspect(t, dir)
	require.Len(t, layout.Manifest.Layers, 1)
	layout.Index.DropRootCopies()
	layout.Reseal(t, dir)
}
