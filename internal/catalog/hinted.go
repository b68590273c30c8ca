package catalog

import (
	"context"
	"sync"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// maxHintedBytes bounds what is read on the pointer's word alone. It is enough for a table of 100,000 files.
const maxHintedBytes = 32 << 20

// ResolveWithIndexes is Resolve for a caller that will go on to load the layers. See LoadWithIndexes.
func ResolveWithIndexes(ctx context.Context, st store.Store, name string, skip func(path string) bool) (Version, error) {
	if name != "" {
		return Resolve(ctx, st, name)
	}
	current, err := followPointer(ctx, st, func(p Pointer) (Version, error) { return p.LoadWithIndexes(ctx, st, skip) })
	return current.Version, err
}

// LoadWithIndexes reads the manifest and, in the same round trip, the range indexes that the pointer names, but for
// those to skip. It keeps the ones that match the manifest's references, so that LoadLayer need not read them.
func (p Pointer) LoadWithIndexes(ctx context.Context, st store.Store, skip func(path string) bool) (Version, error) {
	if _, local := st.(store.Mappable); local { // there is no round trip to save
		return Load(ctx, st, p.Ref)
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // the reads that the manifest turns out not to need

	reads := map[format.IndexHint]chan []byte{}
	room := uint32(maxHintedBytes)
	for _, hint := range format.DecodeIndexHints(p.data) {
		if hint.Length > room || skip(hint.Path) {
			continue
		}
		room -= hint.Length
		read := make(chan []byte, 1)
		reads[hint] = read
		readers.Go(func() { read <- readHinted(ctx, st, hint) })
	}
	version, err := Load(ctx, st, p.Ref)
	if err != nil {
		return Version{}, err
	}
	version.indexes = map[format.Ref][]byte{}
	for _, layer := range version.Layers {
		read := reads[format.IndexHint{Path: layer.Path, Length: layer.Length}]
		if read == nil {
			continue
		}
		if data := <-read; format.RefTo(layer.Path, data) == layer.Ref {
			version.indexes[layer.Ref] = data
		}
	}
	return version, nil
}

// readHinted returns nil if it fails. If the range index is needed, LoadLayer tries again and reports the error.
func readHinted(ctx context.Context, st store.Store, hint format.IndexHint) []byte {
	data := make([]byte, hint.Length)
	if st.ReadAt(ctx, hint.Path, data, 0) != nil {
		return nil
	}
	return data
}
