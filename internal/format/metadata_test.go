package format_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

const envelopeBytes = 8

// resealed returns a copy of a manifest or range index whose own checksum is right.
func resealed(data []byte) []byte {
	data = slices.Clone(data)
	if len(data) >= envelopeBytes {
		binary.LittleEndian.PutUint32(data[4:], format.Checksum(0, data[envelopeBytes:]))
	}
	return data
}

// refused reports whether there is an error, which must blame the table and not the caller.
func refused(t *testing.T, err error) bool {
	if err != nil {
		require.True(t, errors.Is(err, reader.ErrCorrupt) || errors.Is(err, reader.ErrUnsupported), err)
		require.NotErrorIs(t, err, reader.ErrInvalid)
	}
	return err != nil
}

type encoder interface{ Encode() ([]byte, error) }

func encode(t testing.TB, object encoder) []byte {
	data, err := object.Encode()
	require.NoError(t, err)
	return data
}

// fuzzMetadata requires that whatever decodes also encodes, to bytes that decode to the same.
func fuzzMetadata[T encoder](f *testing.F, decode func([]byte) (T, error), seed func(tabletest.Layout) T) {
	for _, layout := range sampleLayouts(f) {
		f.Add(encode(f, seed(layout)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if first, err := decode(resealed(data)); !refused(t, err) {
			second, err := decode(encode(t, first))
			require.NoError(t, err)
			require.Equal(t, first, second)
		}
	})
}

func FuzzManifest(f *testing.F) {
	fuzzMetadata(f, format.DecodeManifest, func(l tabletest.Layout) *format.Manifest { return l.Manifest.Manifest })
}

func FuzzRangeIndex(f *testing.F) {
	fuzzMetadata(f, format.DecodeRangeIndex, func(l tabletest.Layout) *format.RangeIndex { return l.Index })
}

func FuzzPointer(f *testing.F) {
	dir, _ := sampleTable(f, schema.None, false)
	f.Add(tabletest.ReadFile(f, tabletest.Path(f, dir, format.PointerPath)))
	f.Fuzz(func(t *testing.T, data []byte) {
		hints := format.DecodeIndexHints(data)
		require.LessOrEqual(t, len(hints), schema.MaxLayers)
		for _, hint := range hints {
			require.NotEmpty(t, format.WriteOfRangeIndex(hint.Path))
			require.LessOrEqual(t, hint.Length, uint32(format.MaxMetadataBytes))
		}
		if first, err := format.DecodePointer(data); !refused(t, err) {
			require.NotContains(t, first.Path, "..")
			second, err := format.DecodePointer(format.EncodePointer(first))
			require.NoError(t, err)
			require.Equal(t, first, second)
		}
	})
}

func TestPointerMembersAreMatchedExactly(t *testing.T) {
	want := format.Ref{Path: format.NewManifestPath(7), Length: 640, CRC: 12345}
	pointer := string(format.EncodePointer(want))
	for _, name := range []string{"format", "version", "manifest", "path", "length", "crc32c"} {
		other := strings.ToUpper(name)
		got, err := format.DecodePointer([]byte(strings.ReplaceAll(pointer, "}", `, "`+other+`": 2}`)))
		require.NoError(t, err, other)
		require.Equal(t, want, got)

		_, err = format.DecodePointer([]byte(strings.Replace(pointer, name, other, 1)))
		require.ErrorIs(t, err, reader.ErrCorrupt)
		require.ErrorContains(t, err, "it has no "+name)
	}
}

func TestACopyOfARootThatIsOutOfBoundsIsIgnored(t *testing.T) {
	_, layout := sampleTable(t, schema.None, false)
	data := encode(t, layout.Index)
	length := bytes.Index(data, layout.Index.Files[0].RootCopy) - 4
	binary.LittleEndian.PutUint32(data[length:], 1<<30)
	binary.LittleEndian.PutUint32(data[4:], format.Checksum(0, data[envelopeBytes:]))
	index, err := format.DecodeRangeIndex(data)
	require.NoError(t, err)
	require.Empty(t, index.Files[0].RootCopy)
	require.Equal(t, layout.Index.Files[0].Root, index.Files[0].Root)
}

func TestALayoutThatNoReaderKnowsIsNotStored(t *testing.T) {
	_, layout := sampleTable(t, schema.None, false)
	for _, change := range []func(*format.RangeIndex){
		func(x *format.RangeIndex) { x.Partitioner = 0 },
		func(x *format.RangeIndex) { x.Partitioner = schema.RDDHash + 1 },
		func(x *format.RangeIndex) { x.Compression = 0 },
		func(x *format.RangeIndex) { x.Compression = schema.Zstd + 1 },
	} {
		index := *layout.Index
		change(&index)
		_, err := index.Encode()
		require.ErrorIs(t, err, reader.ErrInvalid)
	}
}

func TestANewerFormatVersionIsUnsupported(t *testing.T) {
	_, layout := sampleTable(t, schema.None, false)
	raise := func(data []byte, required *fb.Requirements) []byte {
		const versionSlot = 4 // the first field's place in a vtable
		table := required.Table()
		table.Bytes[int(table.Pos)+int(table.Offset(versionSlot))]++
		require.EqualValues(t, format.Version+1, required.FormatVersion())
		return resealed(data)
	}
	manifest, index := encode(t, layout.Manifest), encode(t, layout.Index)
	_, err := format.DecodeManifest(raise(manifest, fb.GetRootAsManifest(manifest[envelopeBytes:], 0).Requirements(nil)))
	require.ErrorIs(t, err, reader.ErrUnsupported)
	_, err = format.DecodeRangeIndex(raise(index, fb.GetRootAsRangeIndex(index[envelopeBytes:], 0).Requirements(nil)))
	require.ErrorIs(t, err, reader.ErrUnsupported)
}

func TestUnsoundRangeIndexesAreRefused(t *testing.T) {
	dir, _ := sampleTable(t, schema.None, false)
	for message, spoil := range map[string]func(*format.RangeIndex){
		"not a data file's name": func(x *format.RangeIndex) { x.Files[0].Name = "../../0-a.cst" },
		"malformed write id":     func(x *format.RangeIndex) { x.WriteID = ".." },
		"outside the limit of 1": func(x *format.RangeIndex) { x.Partitions = schema.MaxPartitions + 1 },
		"0 bounds for 2":         func(x *format.RangeIndex) { x.Bounds = nil },
		"bound 0 is malformed":   func(x *format.RangeIndex) { x.Bounds[0] = []byte("a") },
		"keys are out of order":  func(x *format.RangeIndex) { slices.Reverse(x.Files) },
		"in another partition":   func(x *format.RangeIndex) { x.Files[0].LastKey = x.Files[1].FirstKey },
		"of them dead":           func(x *format.RangeIndex) { x.Files[0].Dead = x.Files[0].Rows + 1 },
		"does not end at its":    func(x *format.RangeIndex) { x.Files[0].Root.Offset++ },
	} {
		index := tabletest.Inspect(t, dir).Index
		spoil(index)
		_, err := format.DecodeRangeIndex(encode(t, index))
		require.True(t, refused(t, err), message)
		require.ErrorContains(t, err, message)
	}
}

func TestUnsoundManifestsAreRefused(t *testing.T) {
	dir, _ := sampleTable(t, schema.None, false)
	for message, spoil := range map[string]func(*format.Manifest){
		"ancestors are not those":   func(m *format.Manifest) { m.Ancestors[0].Path = "../" + m.Ancestors[0].Path },
		"has 0 layers":              func(m *format.Manifest) { m.Layers = nil },
		"has 65 layers":             func(m *format.Manifest) { m.Layers = slices.Repeat(m.Layers, 65) },
		"or repeated":               func(m *format.Manifest) { m.Layers = slices.Repeat(m.Layers, 2) },
		"was reset at version 9":    func(m *format.Manifest) { m.ResetVersion = 9 },
		"names the layer":           func(m *format.Manifest) { m.Layers[0].Path = "elsewhere" },
		"past the limit":            func(m *format.Manifest) { m.Layers[0].Length = format.MaxMetadataBytes + 1 },
		"has the watermark 9":       func(m *format.Manifest) { m.Watermark = 9 },
		"retains versions from 2":   func(m *format.Manifest) { m.Oldest, m.Watermark = 2, 1 },
		"has the rows of version 0": func(m *format.Manifest) { m.RowsVersion = 0 },
		"restores version 9":        func(m *format.Manifest) { m.Restored = 9 },
		"has version 0":             func(m *format.Manifest) { m.Version = 0 },
	} {
		manifest := tabletest.Inspect(t, dir).Manifest.Manifest
		spoil(manifest)
		_, err := format.DecodeManifest(encode(t, manifest))
		require.True(t, refused(t, err), message)
		require.ErrorContains(t, err, message)
	}
}
