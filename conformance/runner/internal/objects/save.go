package objects

import (
	"encoding/json"
	"reflect"

	flatbuffers "github.com/google/flatbuffers/go"
)

// Envelope wraps the bytes of a manifest or a range index.
func Envelope(magic string, body []byte) []byte {
	return append(le.AppendUint32([]byte(magic), crc(body)), body...)
}

func seal(magic string, object any) []byte {
	b := flatbuffers.NewBuilder(0)
	b.Finish(encodeFlat(b, reflect.ValueOf(object)))
	return Envelope(magic, b.FinishedBytes())
}

// PutIndex stores a range index, and updates nothing that refers to it.
func (s Set) PutIndex(layer *Layer) { s[layer.Path()] = seal("CSTR", layer.RangeIndex) }

// PutManifest stores the manifest, and leaves the pointer as it is.
func (t *Table) PutManifest() { t.Set[t.Pointer.Manifest.Path] = seal("CSTM", t.Manifest) }

// SaveFiles recomputes every CRC from the blocks up, after bytes of data files were changed in place.
func (t *Table) SaveFiles() {
	for _, layer := range t.Layers {
		for i, root := range layer.Roots {
			resealFile(t.Set[layer.FilePath(i)], root, &layer.Files[i])
		}
	}
	t.SaveIndexes()
}

// SaveIndexes stores the range indexes, and updates the references to them.
func (t *Table) SaveIndexes() {
	t.Manifest.Layers = nil
	for _, layer := range t.Layers {
		t.Set.PutIndex(layer)
		t.Manifest.Layers = append(t.Manifest.Layers, t.Set.RefTo(layer))
	}
	t.SaveManifest()
}

// SaveManifest stores the manifest, and updates the pointer.
func (t *Table) SaveManifest() {
	t.PutManifest()
	t.PointTo(t.Pointer.Manifest.Path)
}

// PointTo stores a pointer with a true reference to an object.
func (t *Table) PointTo(path string) {
	t.Pointer.Manifest = t.Set.Ref(path)
	t.SavePointer()
}

// SavePointer stores the pointer.
func (t *Table) SavePointer() {
	t.Set[PointerPath], _ = json.Marshal(t.Pointer) // it fails only for a hint that is not JSON
}
