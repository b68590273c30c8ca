package cases

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// Alterations returns every damaged table, and every table from a later release.
func Alterations() []Alteration {
	return slices.Concat(accidents(), badPointers(), badNames(), badMetadata(), badFiles(), badOverlays(), hints(), futures())
}

func flip(data []byte, at int) { data[at] ^= 1 }

func flipMiddle(data []byte) { flip(data, len(data)/2) }

// accidents leave the references unchanged, so a length or a CRC detects each.
func accidents() []Alteration {
	alterations := []Alteration{
		corrupt("flipped/root", func(v victim) { flipMiddle(v.root().Bytes) }),
		// The root is consistent with everything else, so only its CRC can detect this one.
		corrupt("flipped/crc-of-a-root", func(v victim) {
			v.oldest().Files[0].RootCRC ^= 1
			flip(v.Set[v.dataPath()], v.root().Offset+len(v.root().Bytes)+8) // the footer's copy
			v.SaveIndexes()
		}),
		corrupt("flipped/leaf", func(v victim) { flip(v.leaf().Bytes, len(v.leaf().Bytes)-2) }), // a mere hint
		corrupt("flipped/block", func(v victim) { flip(v.block().Bytes, 4) }),                   // the base of the keys
		corrupt("flipped/value", func(v victim) { flip(v.block().Bytes, bytes.Index(v.block().Bytes, []byte("trip"))) }),
		corrupt("flipped/compressed-block", func(v victim) { flipMiddle(v.zstd().Bytes) }),
		corrupt("flipped/dead-rows", func(v victim) { flip(v.deadRows(), len(v.deadRows())-2) }),
		corrupt("flipped/footer", func(v victim) { flip(v.Set[v.dataPath()], int(v.oldest().Files[0].Size)-1) }).optional(),
		corrupt("flipped/staged-range-index", func(v victim) {
			index := v.Set[v.staged.Path()]
			flip(index, bytes.Index(index, []byte("note")))
		}).at("staged"),
		corrupt("zeroed/filter", func(v victim) { clear(v.leaf().Bytes[:64]) }),
		corrupt("zeroed/data-file", func(v victim) { clear(v.Set[v.dataPath()]) }),
		corrupt("short/data-file-by-its-footer", func(v victim) {
			v.Set[v.dataPath()] = v.Set[v.dataPath()][:v.root().Offset+len(v.root().Bytes)]
		}).optional(),
		corrupt("swapped/data-files", func(v victim) { v.swap(v.dataPath(), v.oldest().FilePath(1)) }),
		corrupt("swapped/range-indexes", func(v victim) { v.swap(v.Layers[1].Path(), v.Layers[2].Path()) }),
		corrupt("swapped/manifests", func(v victim) { v.swap(v.Pointer.Manifest.Path, v.Manifest.Ancestors[0].Path) }),
		corrupt("swapped/staged-range-index", func(v victim) { v.swap(v.staged.Path(), v.Layers[1].Path()) }).at("staged"),
		// These two have their length, and a sound envelope.
		corrupt("replaced/manifest", func(v victim) {
			v.SaveManifest()
			v.Manifest.Write.Time++
			v.PutManifest()
		}),
		corrupt("replaced/range-index", func(v victim) {
			v.SaveIndexes()
			v.oldest().Write.Time++
			v.Set.PutIndex(v.oldest())
		}),
	}
	for _, object := range []struct {
		name, version string
		path          func(victim) string
	}{
		{"manifest", "", func(v victim) string { return v.Pointer.Manifest.Path }},
		{"old-manifest", "2", func(v victim) string { return v.Manifest.Ancestors[0].Path }},
		{"range-index", "", func(v victim) string { return v.oldest().Path() }},
		{"data-file", "", victim.dataPath},
		{"file-of-dead-keys", "", func(v victim) string { return v.Layers[2].FilePath(0) }},
	} {
		alterations = append(alterations,
			corrupt("flipped/"+object.name, func(v victim) { flip(v.Set[object.path(v)], 8) }).at(object.version),
			corrupt("missing/"+object.name, func(v victim) { delete(v.Set, object.path(v)) }).at(object.version),
			corrupt("empty/"+object.name, func(v victim) { v.Set[object.path(v)] = nil }).at(object.version),
			corrupt("short/"+object.name, func(v victim) { v.halve(object.path(v)) }).at(object.version))
	}
	return alterations
}

func badPointers() []Alteration {
	return []Alteration{
		{Name: "missing/pointer", Error: "no-table", change: func(v victim) { delete(v.Set, objects.PointerPath) }},
		corrupt("empty/pointer", pointerText("")),
		corrupt("short/pointer", func(v victim) { v.halve(objects.PointerPath) }),
		corrupt("pointer/not-an-object", pointerText("[1]")),
		corrupt("pointer/no-manifest", pointerText(`{"format":1,"version":3}`)),
		corrupt("pointer/number-as-text", func(v victim) {
			v.SavePointer()
			pointerText(strings.Replace(string(v.Set[objects.PointerPath]), `"version":3`, `"version":"3"`, 1))(v)
		}),
		corrupt("pointer/format-0", inPointer(func(p *objects.Pointer) { p.Format = 0 })),
		corrupt("pointer/wrong-crc", inPointer(func(p *objects.Pointer) { p.Manifest.CRC ^= 1 })),
		corrupt("pointer/wrong-length", inPointer(func(p *objects.Pointer) { p.Manifest.Length-- })),
		corrupt("pointer/vast-length", inPointer(func(p *objects.Pointer) { p.Manifest.Length = 1<<32 - 1 })),
		corrupt("pointer/version-unlike-the-path", inPointer(func(p *objects.Pointer) { p.Version-- })),
		corrupt("pointer/version-unlike-the-manifest", func(v victim) {
			v.Set[v.Pointer.Manifest.Path] = v.Set[v.Manifest.Ancestors[0].Path]
			v.PointTo(v.Pointer.Manifest.Path)
		}),
		corrupt("pointer/to-a-range-index", func(v victim) {
			v.Set[v.Pointer.Manifest.Path] = v.Set[v.oldest().Path()]
			v.PointTo(v.Pointer.Manifest.Path)
		}),
	}
}

// badNames refer to valid objects, so only the grammar of names makes a reader refuse them.
func badNames() []Alteration {
	manifestAt := func(rename func(string) string) func(victim) {
		return func(v victim) {
			path := rename(v.Pointer.Manifest.Path)
			v.Set[path] = v.Set[v.Pointer.Manifest.Path]
			v.PointTo(path)
		}
	}
	return []Alteration{
		corrupt("name/manifest-outside", manifestAt(func(path string) string { return "../" + path })),
		corrupt("name/manifest-absolute", manifestAt(func(path string) string { return "/" + path })),
		corrupt("name/manifest-leading-zero", manifestAt(func(path string) string { return strings.Replace(path, "/", "/0", 1) })),
		corrupt("name/old-manifest-outside", func(v victim) {
			parent := &v.Manifest.Ancestors[0]
			v.Set["../"+parent.Path] = v.Set[parent.Path]
			parent.Path = "../" + parent.Path
			v.SaveManifest()
		}).at("2"),
		corrupt("name/layer-outside", func(v victim) {
			v.moveFiles(func(l *objects.Layer) { l.Write.ID = "../../" + l.Write.ID })
		}),
		corrupt("name/data-file-outside", fileNamed("../../../0-a.cst")),
		corrupt("name/data-file-in-a-directory", fileNamed("0-a.cst/0-a.cst")),
		corrupt("name/data-file-in-capitals", fileNamed("0-A.cst")),
	}
}

func fileNamed(name string) func(victim) {
	return func(v victim) { v.moveFiles(func(l *objects.Layer) { l.Files[0].Name = name }) }
}

func (v victim) moveFiles(rename func(*objects.Layer)) {
	layer := v.oldest()
	var contents [][]byte
	for i := range layer.Files {
		contents = append(contents, v.Set[layer.FilePath(i)])
	}
	rename(layer)
	for i, data := range contents {
		v.Set[layer.FilePath(i)] = data
	}
	v.SaveIndexes()
}

// badMetadata and badFiles have every CRC right.
func badMetadata() []Alteration {
	manifestBytes := func(change func(body []byte) []byte) func(victim) {
		return func(v victim) {
			path := v.Pointer.Manifest.Path
			v.Set[path] = objects.Envelope("CSTM", change(v.Set[path][8:]))
			v.PointTo(path)
		}
	}
	manifestWithout := func(field string) func(victim) {
		return manifestBytes(func(body []byte) []byte { return objects.Without[objects.Manifest](body, field) })
	}
	otherID := strings.Repeat("f", 32)
	return []Alteration{
		corrupt("broken/no-schema", manifestWithout("Schema")),
		corrupt("broken/no-table-id", manifestWithout("TableID")).optional(),
		corrupt("broken/layer-of-another-table", inIndex(func(l *objects.Layer) { l.TableID = otherID })).optional(),
		corrupt("broken/staged-write-of-another-id", func(v victim) {
			path := v.staged.Path()
			v.staged.Write.ID = "3-" + otherID
			v.Set.PutIndex(v.staged)
			v.Set[path] = v.Set[v.staged.Path()]
			delete(v.Set, v.staged.Path())
		}).at("staged").optional(),
		corrupt("broken/flatbuffer-cut", manifestBytes(func(body []byte) []byte { return body[:len(body)/2] })),
		corrupt("broken/flatbuffer-root", manifestBytes(func(body []byte) []byte { return append([]byte{0xf0, 0xff, 0xff, 0x7f}, body[4:]...) })),
		corrupt("broken/no-layers", inManifest(func(m *objects.Manifest) { m.Layers = nil })),
		corrupt("broken/layer-twice", inManifest(func(m *objects.Manifest) { m.Layers = append(m.Layers, m.Layers[0]) })),
		corrupt("broken/layer-row-count", inManifest(func(m *objects.Manifest) { m.Layers[0].Rows++ })).optional(),
		corrupt("broken/key-position", inManifest(func(m *objects.Manifest) { m.Schema.Key[0] = 99 })),
		corrupt("broken/partition-key-length", inManifest(func(m *objects.Manifest) { m.Schema.PartitionKey = 3 })),
		corrupt("broken/unknown-type", inManifest(func(m *objects.Manifest) { m.Schema.Columns[2].Kind = 99 })),
		corrupt("broken/layer-of-another-type", inIndex(func(l *objects.Layer) { l.Schema.Columns[2].Kind++ })),
		corrupt("broken/unknown-partitioner", inIndex(func(l *objects.Layer) { l.Partitioner = 99 })),
		corrupt("broken/no-partitions", inIndex(func(l *objects.Layer) { l.Partitions = 0 })).optional(),
		corrupt("broken/files-out-of-order", inIndex(func(l *objects.Layer) { slices.Reverse(l.Files) })).optional(),
		corrupt("broken/root-past-the-end", inIndex(func(l *objects.Layer) { l.Files[0].RootOffset = 1<<32 - 1 })),
		corrupt("broken/vast-root", inIndex(func(l *objects.Layer) { l.Files[0].RootLength = 1<<31 - 1 })),
	}
}

func badFiles() []Alteration {
	const descriptor, second, third = 4, 4 + 24, 4 + 48
	set := func(name string, part func(victim) []byte, value ...byte) Alteration {
		return corrupt("broken/"+name, func(v victim) {
			copy(part(v), value)
			v.SaveFiles()
		})
	}
	inBlock := func(at int) func(victim) []byte { return func(v victim) []byte { return v.block().Bytes[at:] } }
	vast := binary.LittleEndian.AppendUint32(nil, 1<<31-9)
	return []Alteration{
		set("root-with-no-children", func(v victim) []byte { return v.root().Trailer[8:] }, 0, 0),
		set("leaf-with-too-many-children", func(v victim) []byte { return v.leaf().Trailer[8:] }, 0xff, 0xff),
		set("vast-filter", func(v victim) []byte { return v.leaf().Trailer }, 0, 0, 0, 4), // times 64, it wraps to 0
		set("block-past-the-end", func(v victim) []byte { return v.leaf().Offsets }, vast...),
		set("vast-block", func(v victim) []byte { return v.leaf().Details }, vast...),
		set("dead-rows", victim.deadRows, 1, 2, 3, 4),
		set("column-count", inBlock(2), 1, 0),
		set("codes-past-the-end", inBlock(second+16), vast...),
		set("code-width", inBlock(second+20), 60),
		set("unknown-encoding", inBlock(descriptor+21), 99),
		set("strings-past-the-end", inBlock(third), vast...),
		set("unknown-codec", func(v victim) []byte { return v.zstd().Bytes[2:] }, 99),
		set("zstd-frame", func(v victim) []byte { return v.zstd().Bytes[8:] }, 0, 0, 0, 0),
		set("short-inflated-length", func(v victim) []byte { return v.zstd().Bytes[4:] }, 100, 0, 0, 0).optional(),
		set("vast-inflated-length", func(v victim) []byte { return v.zstd().Bytes[4:] }, vast...).optional(),
	}
}

// futures are sound tables, as a later release or an operator might leave them.
func futures() []Alteration {
	const feature = "time-crystals"
	unsupported := func(name, mentions string, change func(victim)) Alteration {
		return Alteration{Name: "future/" + name, Error: "unsupported", Mentions: mentions, refusal: "unsupported", change: change}
	}
	// A commit need not open the layers below it.
	layerOnly := func(a Alteration) Alteration {
		a.refusal = ""
		return a
	}
	absent := func(name, version string, change func(victim)) Alteration {
		return Alteration{Name: "version/" + name, Version: version, Error: "no-version", change: change}
	}
	expire := inManifest(func(m *objects.Manifest) {
		m.Oldest = 2
		m.Watermark = 2
	})
	return []Alteration{
		{Name: "sound/unaltered", change: victim.SaveFiles},
		{Name: "sound/file-named-for-another-partition", change: fileNamed("99999-a.cst")},
		unsupported("pointer-format", "7077", pointerText(`{"version":"a name","manifest":[],"format":7077}`)),
		unsupported("manifest-format", "7077", inManifest(func(m *objects.Manifest) {
			m.Requirements.FormatVersion = 7077
			m.Layers = nil
		})),
		unsupported("manifest-reader-feature", feature, inManifest(func(m *objects.Manifest) {
			m.Requirements.ReaderFeatures = []string{feature}
			m.Schema.Columns[2].Kind = 99
		})),
		layerOnly(unsupported("range-index-format", "7077", inIndex(func(l *objects.Layer) { l.Requirements.FormatVersion = 7077 }))),
		layerOnly(unsupported("range-index-reader-feature", feature, inIndex(func(l *objects.Layer) {
			l.Requirements.ReaderFeatures = []string{feature}
			l.Partitioner = 99
		}))),
		{
			Name: "future/writer-feature", refusal: "unsupported",
			change: func(v victim) {
				v.Manifest.Requirements.WriterFeatures = []string{feature}
				v.oldest().Requirements.WriterFeatures = []string{feature}
				v.SaveIndexes()
			},
		},
		{
			Name: "future/staged-writer-feature", Version: "staged", refusal: "unsupported",
			change: func(v victim) {
				v.staged.Requirements.WriterFeatures = []string{feature}
				v.Set.PutIndex(v.staged)
			},
		},
		{Name: "future/operation", change: inManifest(func(m *objects.Manifest) { m.Write.Operation = 99 })},
		{Name: "future/fields", change: func(v victim) {
			layer := v.oldest()
			v.Manifest.Unknown = "a"
			v.Manifest.Schema.Columns[0].Unknown = "b"
			layer.Unknown = "c"
			layer.Files[0].Unknown = "d"
			v.SaveIndexes()
		}},
		{Name: "future/pointer-members", change: func(v victim) {
			const text = `{"manifest": {"crc32c": %d, "PATH": 1, "length": %d, "path": %q, "Length": null},
				"note": {"format": 2}, "version": 3, "format": 1, "Format": 2, "VERSION": "three"}`
			ref := v.Pointer.Manifest
			pointerText(fmt.Sprintf(text, ref.CRC, ref.Length, ref.Path))(v)
		}},
		{Name: "sound/held", refusal: "conflict", change: inManifest(func(m *objects.Manifest) { m.Held = true })},
		absent("expired", "1", expire),
		{Name: "version/oldest-retained", Version: "2", change: expire},
		absent("not-yet-made", "4", func(victim) {}),
		absent("unfinished-write", "staged", func(v victim) { delete(v.Set, v.staged.Path()) }),
	}
}
