package bridge_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/sdk/python/engine/internal/bridge"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// The package's tests are in Python. These are for requests that it would never send.

const tableHandle, scanHandle = 1, 2

func encode(t testing.TB, values ...any) (encoded []byte) {
	for _, value := range values {
		var err error
		encoded, err = msgp.AppendIntf(encoded, value)
		require.NoError(t, err)
	}
	return encoded
}

func openTable(f *testing.F) {
	type row struct {
		ID        int64
		Name      string
		Embedding []float32
	}
	dir := f.TempDir()
	w, err := writer.New[row](f.Context(), store.Dir(dir), writer.Options{Key: []string{"ID", "Name"}})
	require.NoError(f, err)
	defer w.Close()
	require.NoError(f, w.Add(f.Context(), row{1, "a", []float32{1, 2}}, row{2, "b", nil}))
	_, err = w.Commit(f.Context())
	require.NoError(f, err)

	var call bridge.Call
	status, reply := call.Start(encode(f, []any{"open", tableHandle, []any{dir}, []any{}, []byte("{}")}), false)
	require.Equal(f, bridge.Done, status, "%s", reply)
	f.Cleanup(func() { call.Start(encode(f, []any{"close", tableHandle}), false) })
}

// FuzzReads varies only what follows the table in a read, so that no request can name a file or a host.
func FuzzReads(f *testing.F) {
	openTable(f)
	key, none := []any{1, "a"}, []any{}
	where := []any{[]any{"Name", "in", []any{"a", &msgp.RawExtension{Type: 20, Data: make([]byte, 16)}}}, []any{"ID", "notnull"}}
	reads := []struct{ start, rest []any }{
		{[]any{"get", tableHandle, 0}, []any{nil, key}},
		{[]any{"get_many", tableHandle, 0}, []any{[]any{"Name"}, []any{key, key}}},
		{[]any{"get_matrix", tableHandle, 0}, []any{[]any{"ID", "Embedding"}, none, true, 0.0, []any{key}}},
		{[]any{"scan", scanHandle, tableHandle, 0}, []any{nil, []any{[]any{1, "a", none, none, "b", where, true, 3}}, -1}},
	}
	var call bridge.Call
	for i, read := range reads {
		status, reply := call.Start(append(encode(f, read.start), encode(f, read.rest...)...), true)
		require.Equal(f, bridge.Done, status, "%s", reply)
		f.Add(uint8(i), encode(f, read.rest...))
		f.Add(uint8(i+1), encode(f, read.rest...))
	}
	f.Fuzz(func(t *testing.T, read uint8, rest []byte) {
		status, reply := call.Start(append(encode(t, reads[int(read)%len(reads)].start), rest...), false)

		new(bridge.Call).Start(encode(t, []any{"close", scanHandle}), false)
		if status != bridge.Done {
			var failure struct{ Class string }
			require.NoError(t, json.Unmarshal(reply, &failure))
			require.Equal(t, "InvalidError", failure.Class, "%s", reply)
		}
	})
}
