package reader_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/writer"
)

type hop struct {
	From []byte `cistern:"from"`
	To   []byte `cistern:"to"`
}

func TestALentRowDoesNotShareTheCallersKey(t *testing.T) {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"from"}}, hop{[]byte("a"), []byte("b")}, hop{[]byte{}, []byte("a")})
	rows := tabletest.Bind[[]byte, hop](t, tabletest.Open(t, dir, nil))
	for _, from := range []string{"", "a"} {
		key := append([]byte(nil), from...)
		found, err := rows.View(t.Context(), key, func(row *hop) error {
			key = append(key[:0], row.To...) // as a walk through a graph would
			assert.Equal(t, []byte(from), row.From)
			return nil
		})
		require.NoError(t, err)
		require.True(t, found)
	}
}
