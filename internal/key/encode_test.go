package key_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/internal/tabletest"
)

func FuzzDecode(f *testing.F) {
	columns := tabletest.Columns(f, "a", "binary", "b", "int64", "c", "string")
	for _, text := range []string{"", "\x00", "\x00\x01", "\x00\xff", "plain"} {
		f.Add(key.Append(nil, cell.Row{{Bytes: []byte(text)}, {Int: -1}, {Bytes: []byte(text)}}, columns))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if row := make(cell.Row, len(columns)); key.Decode(row, encoded, columns) {
			require.Equal(t, encoded, key.Append(nil, row, columns), "a key has only one encoding")
		}
	})
}

func FuzzEncodingKeepsOrder(f *testing.F) {
	columns := tabletest.Columns(f, "a", "binary", "b", "int64")
	f.Add([]byte("a"), int64(1), []byte("a\x00"), int64(-1))
	f.Add([]byte("\x00\x01"), int64(-5), []byte("\x00\x01"), int64(5))
	f.Fuzz(func(t *testing.T, aText []byte, aNumber int64, bText []byte, bNumber int64) {
		a, b := cell.Row{{Bytes: aText}, {Int: aNumber}}, cell.Row{{Bytes: bText}, {Int: bNumber}}
		encoded, decoded := key.Append(nil, a, columns), make(cell.Row, len(columns))
		require.Equal(t, cell.CompareRows(a, b), bytes.Compare(encoded, key.Append(nil, b, columns)))
		require.True(t, key.Decode(decoded, encoded, columns))
		require.Zero(t, cell.CompareRows(a, decoded))
	})
}
