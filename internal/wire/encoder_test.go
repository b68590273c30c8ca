package wire_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/wire"
)

func TestEncodedBlocksHoldTheRowsThatWereAdded(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 1))
		options := tabletest.ByID()
		options.Columns = append(tabletest.Columns(t, "id", "int64", "padding", "binary"), tabletest.RandomColumns(r, r.IntN(12))...)
		rows := make([][]any, 1+r.IntN(1+r.IntN(2000)))
		for i := range rows {
			padding := make([]byte, seed%3*4)
			if seed%2 == 0 && r.IntN(200) == 0 {
				padding = tabletest.Noise(100_000)
			}
			rows[i] = append([]any{int64(i), padding}, tabletest.RandomRow(r, options.Columns[2:])...)
		}
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, options, rows...)
		opened := (*table.Table)(tabletest.Open(t, dir, nil))
		require.NoError(t, opened.Read(t.Context(), func(c *table.Call) error {
			checkEncoding(t, c, r)
			return nil
		}))
	}
}

// checkEncoding scans the table twice, with the tags 7 and 1<<40.
func checkEncoding(t *testing.T, c *table.Call, r *rand.Rand) {
	s := c.Version().Schema
	encoder := wire.NewBlockEncoder(s, r.Perm(len(s.Stored))[r.IntN(3):])
	tags := []int{7, 1 << 40}
	var want []cell.Row
	var frames []byte
	err := c.Scan(t.Context(), []query.Query{query.All(), query.All()}, encoder.Asked, func(b *batch.Batch) error {
		for i := range b.Len() {
			row := make(cell.Row, 1+len(encoder.Asked))
			row[0].Int = int64(tags[b.Query])
			for at, slot := range encoder.Asked {
				b.Cell(slot, i, &row[1+at], nil)
			}
			want = append(want, row.Clone())
		}
		if r.IntN(4) == 0 {
			frames = encoder.AppendFrames(frames)
		}
		return encoder.Add(b, tags)
	})
	require.NoError(t, err)

	var got []cell.Row
	for reply := bytes.NewReader(encoder.AppendFrames(frames)); reply.Len() > 0; {
		kind, payload, err := wire.ReadFrame(reply, new([]byte), wire.MaxReplyFrame)
		require.NoError(t, err)
		require.Equal(t, wire.Block, kind)
		block, err := encoder.Parse(payload)
		require.NoError(t, err)
		for i := range block.Rows() {
			row := make(cell.Row, 1+len(encoder.Asked))
			block.Row(i, row, nil)
			got = append(got, row)
		}
	}
	require.Equal(t, want, got)
}
