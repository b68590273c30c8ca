package format

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/format/fb"
	"github.com/cistern/cistern/schema"
)

// Two hints each save a round trip: the pointer names the range indexes, and a range index has copies of its files'
// roots. A hint may be absent, wrong or malformed, so nothing here returns an error.

const indexHintsMember = "range_indexes"

// IndexHint is a range index that the pointer's manifest is likely to name.
type IndexHint struct {
	Path   string
	Length uint32
}

// encodeIndexHints returns the pointer's last member, with the comma before it. Every poll reads it, so it has no
// CRCs: the manifest has those.
func encodeIndexHints(layers []Layer) string {
	if len(layers) == 0 {
		return ""
	}
	entries := make([]string, len(layers))
	for i, layer := range layers {
		entries[i] = fmt.Sprintf(`"%s":%d`, layer.WriteID(), layer.Length)
	}
	return fmt.Sprintf(",\n  \"%s\": {%s}", indexHintsMember, strings.Join(entries, ","))
}

// DecodeIndexHints returns those of a pointer's hints that are within the grammar and the limits.
func DecodeIndexHints(data []byte) (hints []IndexHint) {
	var pointer, lengths jsonObject
	if json.Unmarshal(data, &pointer) != nil || pointer.decode(indexHintsMember, &lengths) != nil || len(lengths) > schema.MaxLayers {
		return nil
	}
	for _, writeID := range slices.Sorted(maps.Keys(lengths)) {
		length, err := strconv.ParseUint(string(lengths[writeID]), 10, 32)
		if err == nil && length > 0 && length <= MaxMetadataBytes && WriteBase(writeID) >= 0 {
			hints = append(hints, IndexHint{RangeIndexPath(writeID), uint32(length)})
		}
	}
	return hints
}

// decodeRootCopy takes a vector that is out of bounds for an absent one. It copies nothing, so it charges nothing.
func decodeRootCopy(f *fb.File) []byte {
	defer func() { _ = recover() }()
	return slices.Clip(f.RootCopyBytes())
}

// CheckedRootCopy lends the root's bytes, or returns nil if the range index has no copy that matches the reference.
func (f *File) CheckedRootCopy() []byte {
	if len(f.RootCopy) != int(f.Root.Length) || f.Root.Check(f.RootCopy) != nil {
		return nil
	}
	return f.RootCopy
}

// DropRootCopies frees the copies of the roots. They share their memory with the keys, which it therefore copies.
func (x *RangeIndex) DropRootCopies() {
	if !slices.ContainsFunc(x.Files, func(f File) bool { return len(f.RootCopy) > 0 }) {
		return
	}
	keys := make([]*[]byte, 0, len(x.Bounds)+4*len(x.Files))
	for i := range x.Bounds {
		keys = append(keys, &x.Bounds[i])
	}
	for i := range x.Files {
		f := &x.Files[i]
		f.RootCopy = nil
		keys = append(keys, &f.FirstKey, &f.LastKey, &f.Least, &f.Greatest)
	}
	moveTogether(keys)
}

// moveTogether copies some byte strings into one new allocation.
func moveTogether(values []*[]byte) {
	total := 0
	for _, value := range values {
		total += len(*value)
	}
	free := make([]byte, total)
	for _, value := range values {
		n := copy(free, *value)
		*value = free[:n:n]
		free = free[n:]
	}
}
