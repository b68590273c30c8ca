// Package objects is the runner's own view of a table's bytes. It writes blocks, but does not read into them. With it the
// runner checks what a writer made, lays out tables, and damages tables.
package objects

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
)

// PointerPath names the pointer.
const PointerPath = "current.json"

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func crc(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// Table is the current version of a Set, decoded. Changes to its fields reach the Set through the Save methods.
type Table struct {
	Set      Set
	Pointer  Pointer
	Manifest Manifest
	Layers   []*Layer
}

// Layer is a range index and its data files.
type Layer struct {
	RangeIndex
	// Roots has the root of each of Files.
	Roots []Piece
}

// Path returns where the layer's range index is.
func (l *Layer) Path() string { return indexPath(l.Write.ID) }

// FilePath returns where one of the layer's files is.
func (l *Layer) FilePath(i int) string { return "data/" + l.Write.ID + "/" + l.Files[i].Name }

func indexPath(writeID string) string { return "data/" + writeID + "/range.index" }

// Current decodes the current version, and checks every reference in it.
func (s Set) Current() (*Table, error) {
	t := &Table{Set: s}
	if err := json.Unmarshal(s[PointerPath], &t.Pointer); err != nil {
		return nil, fmt.Errorf("%s: %w", PointerPath, err)
	}
	for _, err := range []error{s.check(t.Pointer.Manifest), s.unseal(t.Pointer.Manifest.Path, "CSTM", &t.Manifest)} {
		if err != nil {
			return nil, err
		}
	}
	for _, ancestor := range t.Manifest.Ancestors {
		if err := s.check(ancestor); err != nil {
			return nil, err
		}
	}
	for _, ref := range t.Manifest.Layers {
		layer, err := s.Layer(ref.WriteID)
		if err != nil {
			return nil, err
		}
		if actual := s.RefTo(layer); actual != ref {
			return nil, fmt.Errorf("the manifest has the layer %+v, but it is %+v", ref, actual)
		}
		t.Layers = append(t.Layers, layer)
	}
	return t, nil
}

// IndexLengths returns what a right hint in the pointer has: the length of each layer's range index, by its write id.
func (t *Table) IndexLengths() map[string]int64 {
	lengths := map[string]int64{}
	for _, layer := range t.Manifest.Layers {
		lengths[layer.WriteID] = int64(layer.Length)
	}
	return lengths
}

// Layer decodes a write, and checks every reference in it.
func (s Set) Layer(writeID string) (*Layer, error) {
	layer := new(Layer)
	if err := s.unseal(indexPath(writeID), "CSTR", &layer.RangeIndex); err != nil {
		return nil, err
	}
	for i, file := range layer.Files {
		root, err := parseFile(s[layer.FilePath(i)], file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", layer.FilePath(i), err)
		}
		layer.Roots = append(layer.Roots, root)
	}
	return layer, nil
}

// Ref returns the true reference to an object.
func (s Set) Ref(path string) Ref { return Ref{path, uint32(len(s[path])), crc(s[path])} }

func (s Set) check(ref Ref) error {
	if actual := s.Ref(ref.Path); actual != ref {
		return fmt.Errorf("a reference is %+v, but its object has %+v", ref, actual)
	}
	return nil
}

// RefTo returns the true reference to a layer.
func (s Set) RefTo(layer *Layer) LayerRef {
	index := s.Ref(layer.Path())
	ref := LayerRef{WriteID: layer.Write.ID, Length: index.Length, CRC: index.CRC}
	for _, file := range layer.Files {
		ref.Rows += int64(file.Rows) - int64(file.Dead)
		ref.Dead += int64(file.Dead)
		ref.Bytes += int64(file.Size)
	}
	return ref
}

func (s Set) unseal(path, magic string, into any) (err error) {
	data := slices.Clip(s[path])
	if len(data) < 8 || string(data[:4]) != magic || le.Uint32(data[4:]) != crc(data[8:]) {
		return fmt.Errorf("%s is missing, or lacks the magic %s or the CRC of its envelope", path, magic)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s is malformed: %v", path, cause)
		}
	}()
	decodeFlat(data[8:], 0, reflect.ValueOf(into).Elem())
	return nil
}
