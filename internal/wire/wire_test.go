package wire_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/writer"
)

func TestAStoresRefusalIsNotTakenForTheServers(t *testing.T) {
	sent := wire.ErrorOf(fmt.Errorf("read the bucket: %w", fs.ErrPermission))
	require.Equal(t, wire.Unavailable, sent.Code)
	require.NotErrorIs(t, sent, fs.ErrPermission)
}

// FuzzRequest requires that what is accepted can be run, and says the same when it is sent on.
func FuzzRequest(f *testing.F) {
	dir := tabletest.Dir(f)
	columns := tabletest.Columns(f, "name", "string", "n", "int32", "price", "decimal(30,2)", "secs", "float32", "tags", "list<string>")
	tabletest.Write(f, dir, writer.Options{Columns: columns, Key: []string{"name", "n"}},
		[]any{"a", 1, "1.50", float32(2), []any{"x"}}, []any{"b", 2, nil, nil, nil})
	manifest, err := catalog.Current(f.Context(), dir)
	require.NoError(f, err)
	pass := engine.NewPass(dir)
	f.Cleanup(pass.Close)
	v, err := pass.Open(f.Context(), manifest)
	require.NoError(f, err)
	s := v.Schema

	var q query.Query
	require.NoError(f, q.Compile(s, &query.Spec{Prefix: query.Key{"a"}, From: query.Key{0}, Reverse: true, Limit: 3, Where: []query.Cond{
		{Column: "price", Op: "in", Value: []string{"1.5", "2"}}, {Column: "secs", Op: "<", Value: 3}, {Column: "tags", Op: "notnull"},
	}}))
	f.Add(true, wire.AppendQuery(wire.AppendHead(nil, manifest, []int{0, 4}), s, 7, &q))
	f.Add(false, wire.AppendKey(wire.AppendHead(nil, manifest, []int{2}), s, 7, cell.Row{{Bytes: []byte("a")}, {Int: 1}}))

	read := func(kind wire.Kind, payload []byte) (r wire.Request, err error) {
		if err = r.ReadHead(payload); err == nil {
			err = r.ReadRest(kind, s)
		}
		return r, err
	}
	f.Fuzz(func(t *testing.T, scans bool, payload []byte) {
		kind := map[bool]wire.Kind{true: wire.Scan, false: wire.Get}[scans]
		r, err := read(kind, payload)
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		again := wire.AppendHead(nil, manifest, r.Slots)
		for i, tag := range r.Tags {
			if scans {
				again = wire.AppendQuery(again, s, tag, &r.Queries[i])
			} else {
				again = wire.AppendKey(again, s, tag, r.Keys[i])
			}
		}
		same, err := read(kind, again)
		require.NoError(t, err)
		require.Equal(t, []any{r.Slots, r.Tags, r.Keys, r.Queries}, []any{same.Slots, same.Tags, same.Keys, same.Queries})

		require.NoError(t, v.EachChunk(t.Context(), engine.Selection{Queries: r.Queries}, func(*engine.Chunk) error { return nil }))
		require.NoError(t, v.FindRows(t.Context(), r.Keys, func(int, engine.Record) error { return nil }))
	})
}

// FuzzReply requires that a frame is refused once it is changed or cut, and that a block which is accepted can be read.
func FuzzReply(f *testing.F) {
	s, err := format.NewSchema(tabletest.Columns(f, "id", "int64", "name", "string"), []int{0}, 1)
	require.NoError(f, err)
	layout := wire.NewLayout(s, []int{1, 0, 1})
	sample := tabletest.Block(layout.Schema.Stored, 1, cell.Row{{Int: 3}, {Int: 9}, {Bytes: []byte("a")}}, cell.Row{{Int: 1}, {Int: 5}, {Null: true}})
	f.Add([]byte(sample), uint(20))
	f.Fuzz(func(t *testing.T, payload []byte, bit uint) {
		frame := wire.AppendFrame(nil, wire.Block, payload)
		read := func(frame []byte) ([]byte, error) {
			_, got, err := wire.ReadFrame(bytes.NewReader(frame), new([]byte), 1<<20)
			return got, err
		}
		got, err := read(frame)
		require.NoError(t, err)
		require.Equal(t, string(payload), string(got))
		bit %= uint(8 * len(frame))
		_, err = read(frame[:bit/8])
		require.Error(t, err)
		frame[bit/8] ^= 1 << (bit % 8)
		_, err = read(frame)
		require.Error(t, err)

		if block, err := layout.Parse(payload); err == nil {
			for row := range block.Rows() {
				cells := make(cell.Row, len(layout.Schema.Stored))
				block.Row(row, cells, nil)
				require.EqualValues(t, cells[0].Int, wire.Tag(block, row))
			}
		}
	})
}
