package writer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/writer"
)

func TestBlocksAreNearlyFullAndNeverOver(t *testing.T) {
	const blockSize = 4096
	r := rand.New(rand.NewPCG(3, 4))
	noise := string(tabletest.Noise(10_000))
	for name, text := range map[string]func(i int) string{
		"even":     func(int) string { return noise[r.IntN(9000):][:20] },
		"skewed":   func(int) string { return noise[r.IntN(9000):][:1<<r.IntN(9)] },
		"repeated": func(int) string { return noise[r.IntN(5):][:60] },
		"changing": func(i int) string { return noise[r.IntN(1+i/3000%2*9000):][:40] },
	} {
		rows := tabletest.Items(60_000, "")
		for i := range rows {
			rows[i].Text = text(i)
		}
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, BlockSize: blockSize}, rows...)
		blocks := tabletest.Inspect(t, dir).Files[0].Blocks
		total := 0
		for _, block := range blocks {
			require.LessOrEqual(t, int(block.Length), blockSize, name)
			total += int(block.Length)
		}
		assert.Greater(t, total/len(blocks), blockSize*85/100, name)
	}
}

func TestDroppedDuplicatesLeaveNoShortBlocks(t *testing.T) {
	for name, id := range map[string]func(i int) int{
		"sorted":   func(i int) int { return i / 2000 },
		"unsorted": func(i int) int { return i % 50 },
	} {
		rows := tabletest.Items(100_000, string(tabletest.Noise(100)))
		for i := range rows {
			rows[i].ID = int64(id(i))
		}
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, writer.Options{Key: []string{"id"}, OnDuplicate: writer.KeepLast}, rows...)
		assert.Len(t, tabletest.Inspect(t, dir).Files[0].Blocks, 1, name)
	}
}

func TestAFewLongStringsAreStoredOnceInABlock(t *testing.T) {
	noise := string(tabletest.Noise(1005))
	rows := tabletest.Items(2000, "")
	for i := range rows {
		rows[i].Text = noise[i%5:][:1000]
	}
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: []string{"id"}}, rows...)
	assert.LessOrEqual(t, len(tabletest.Inspect(t, dir).Files[0].Blocks), 2)
}
