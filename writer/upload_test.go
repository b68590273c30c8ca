package writer_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// An upload to S3 holds up to 15 MiB, and the sort leaves a quarter of the budget free.
func TestUploadsFitTheMemoryBudgetOnManyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	for memory, want := range map[int64]int{1 << 30: 16, 256 << 20: 4, 1 << 20: 2} {
		dir := tabletest.Dir(t)
		synctest.Test(t, func(t *testing.T) { // each sleep lasts until every upload that can start has
			var mu sync.Mutex
			var open, most int
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				open += change
				most = max(most, open)
			}
			remote := &tabletest.Spy{Store: dir, Intercept: func(_ tabletest.Call, apply func() error) error {
				count(1)
				defer count(-1)
				time.Sleep(time.Second)
				return apply()
			}}
			options := writer.Options{Key: []string{"id"}, Partitioner: schema.Hash, Partitions: 40, Memory: memory}
			tabletest.Write(t, remote, options, tabletest.Items(1000, "text")...)
			assert.Equal(t, want, most, "uploads at once within %d MiB", memory>>20)
		})
	}
}
