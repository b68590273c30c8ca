package cases

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/conformance/runner/internal/objects"
)

// hints give the victim hints, right and wrong. None may change an answer, or hide damage.
func hints() []Alteration {
	harmless := func(name string, change func(victim)) Alteration {
		return Alteration{Name: "hints/" + name, change: change}
	}
	return []Alteration{
		harmless("right", victim.addHints),
		harmless("a-layer-left-out", inIndexHints(func(v victim, lengths map[string]int64) { delete(lengths, v.Layers[2].Write.ID) })),
		harmless("a-staged-write-added", inIndexHints(func(v victim, lengths map[string]int64) {
			lengths[v.staged.Write.ID] = int64(len(v.Set[v.staged.Path()]))
		})),
		harmless("missing-writes", inIndexHints(addMissingWrites(1, 100))),
		harmless("too-many-writes", inIndexHints(addMissingWrites(1000, 100))),
		harmless("vast-missing-writes", inIndexHints(addMissingWrites(60, 256<<20))),
		harmless("wrong-lengths", inIndexHints(func(v victim, lengths map[string]int64) {
			lengths[v.Layers[0].Write.ID]--
			lengths[v.Layers[1].Write.ID]++
			lengths[v.Layers[2].Write.ID] = 0
		})),
		harmless("impossible-lengths", inIndexHints(func(v victim, lengths map[string]int64) {
			lengths[v.Layers[0].Write.ID] = -1
			lengths[v.Layers[1].Write.ID] += 1 << 32
			lengths[v.Layers[2].Write.ID] = 1<<63 - 1
		})),
		harmless("bad-names", inIndexHints(func(v victim, lengths map[string]int64) {
			for _, name := range []string{"", "..", "\x00", "../data/" + v.staged.Write.ID} {
				lengths[name] = 100
			}
		})),
		harmless("null", indexHintsText("null")),
		harmless("not-an-object", indexHintsText(`["a", 1]`)),
		harmless("not-numbers", indexHintsText(`{"0-`+strings.Repeat("a", 32)+`": "1", "1-`+strings.Repeat("a", 32)+`": [1.5]}`)),
		// With the leaves' offsets out of order, a reader that used this copy would refuse the table.
		harmless("flipped-root-copy", inRootCopies(func(files []objects.File) { flip(files[0].RootCopy, 2) })),
		harmless("short-root-copy", inRootCopies(func(files []objects.File) { files[0].RootCopy = files[0].RootCopy[:20] })),
		harmless("long-root-copy", inRootCopies(func(files []objects.File) { files[0].RootCopy = append(files[0].RootCopy, 0) })),
		harmless("one-root-copy", inRootCopies(func(files []objects.File) { files[0].RootCopy = nil })),
		harmless("swapped-root-copies", inRootCopies(func(files []objects.File) {
			files[0].RootCopy, files[1].RootCopy = files[1].RootCopy, files[0].RootCopy
		})),
		harmless("root-copy-out-of-bounds", rootCopyOutOfBounds),
		// The pointer's hint is right about this one, and its envelope is sound.
		corrupt("hints/replaced-range-index", func(v victim) {
			v.addHints()
			v.oldest().Write.Time++
			v.Set.PutIndex(v.oldest())
		}),
		corrupt("hints/missing-data-file", func(v victim) {
			v.addHints()
			delete(v.Set, v.dataPath())
		}),
	}
}

func (v victim) addHints() {
	for _, layer := range v.Layers {
		for i, root := range layer.Roots {
			layer.Files[i].RootCopy = slices.Clone(root.Bytes)
		}
	}
	v.SaveIndexes()
	v.saveIndexHints(v.IndexLengths())
}

func (v victim) saveIndexHints(lengths map[string]int64) {
	v.Pointer.RangeIndexes, _ = json.Marshal(lengths) // strings and numbers cannot fail
	v.SavePointer()
}

func inIndexHints(change func(v victim, lengths map[string]int64)) func(victim) {
	return func(v victim) {
		lengths := v.IndexLengths()
		change(v, lengths)
		v.saveIndexHints(lengths)
	}
}

func addMissingWrites(count int, length int64) func(victim, map[string]int64) {
	return func(_ victim, lengths map[string]int64) {
		for i := range count {
			lengths[fmt.Sprintf("0-%032x", i)] = length
		}
	}
}

func indexHintsText(text string) func(victim) {
	return inPointer(func(p *objects.Pointer) { p.RangeIndexes = json.RawMessage(text) })
}

func inRootCopies(change func([]objects.File)) func(victim) {
	return func(v victim) {
		v.addHints()
		change(v.oldest().Files)
		v.SaveIndexes()
	}
}

// rootCopyOutOfBounds gives a copy's vector a length that passes the end of the range index.
func rootCopyOutOfBounds(v victim) {
	v.addHints()
	path := v.oldest().Path()
	body := v.Set[path][8:]
	body[bytes.Index(body, v.root().Bytes)-1] = 0x40
	v.Set[path] = objects.Envelope("CSTR", body)
	v.Manifest.Layers[0].CRC = v.Set.Ref(path).CRC
	v.SaveManifest()
}
