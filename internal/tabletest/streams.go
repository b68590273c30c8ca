package tabletest

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// TableWithStreams returns a table of one Item whose first version has the streams s0, s1... at batch 0, whatever the limit.
func TableWithStreams(t testing.TB, streams int) store.Dir {
	dir := Dir(t)
	Write(t, dir, ByID(), Item{})
	first, err := catalog.Current(t.Context(), dir)
	require.NoError(t, err)
	first.Streams = map[string]int64{}
	for i := range streams {
		first.Streams[fmt.Sprint("s", i)] = 0
	}
	manifest, err := first.Encode()
	require.NoError(t, err)
	require.NoError(t, dir.Delete(t.Context(), []string{first.Ref.Path, format.PointerPath}))
	ref := format.RefTo(format.NewManifestPath(1), manifest)
	require.NoError(t, dir.Create(t.Context(), ref.Path, bytes.NewReader(manifest)))
	require.NoError(t, dir.Swap(t.Context(), format.PointerPath, format.EncodePointer(ref), ""))
	return dir
}
