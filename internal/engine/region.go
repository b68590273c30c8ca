package engine

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
)

// Region names the stretch of a file of the largest layer that a key is about in, going by the range index alone. It is
// the same in every process, and in every version with that layer. The key, or its leading columns, is given both as
// cells and encoded.
func (v *Version) Region(prefix cell.Row, encoded []byte) uint64 {
	l := v.largest
	r := &l.Runs[0]
	if len(prefix) >= len(v.Schema.PartitionKey) {
		r = &l.Runs[l.RunOf(prefix)]
	}
	if len(r.Files) == 0 { // only newer layers can have it
		return 0
	}
	files := r.From(encoded, key.Word(encoded))
	if len(files) == 0 {
		files = r.Files[len(r.Files)-1:]
		encoded = r.Files[len(r.Files)-1].LastKey
	}
	return files[0].Region(encoded)
}
