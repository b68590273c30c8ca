package server_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
)

// heatOf returns the reads of each bin, and its label.
func heatOf(t *testing.T, s *running) (reads []int, labels []string) {
	heat := inspect[struct {
		Reads [][]int
		Bins  []struct{ Key []string }
	}](t, s, "heat?window=1h")
	reads = make([]int, len(heat.Bins))
	for bin := range reads {
		for _, step := range heat.Reads {
			reads[bin] += step[bin]
		}
		labels = append(labels, strings.Join(heat.Bins[bin].Key, ","))
	}
	return reads, labels
}

func TestEvenReadsOfUnevenKeysAreChartedEvenly(t *testing.T) {
	dir, rows := tabletest.Dir(t), tabletest.Items(96_000, "a")
	var keys []string
	for i := range rows {
		rows[i].ID = int64(i * i * i)
		if i%200 == 100 {
			keys = append(keys, fmt.Sprint(rows[i].ID))
		}
	}
	tabletest.Write(t, dir, tabletest.ByID(), rows...)
	s := startUnpolled(t, &tabletest.Spy{Store: dir})
	s.call(t, "POST /tables/items/get", `{"keys": [`+strings.Join(keys, ",")+`]}`)
	reads, _ := heatOf(t, s)
	for bin, n := range reads {
		assert.InDelta(t, len(keys)/len(reads), n, 2, "bin %d of %v", bin, reads)
	}
}

func TestScansAndNewerLayersAreChartedWhereTheirRowsAre(t *testing.T) {
	dir, newer := items(t, 3600, "a"), tabletest.Items(4800, "b")[3600:]
	tabletest.Write(t, dir, tabletest.Appending(), newer...)
	s := startUnpolled(t, dir)
	s.call(t, "POST /tables/items/scan", `{"start": 2420, "end": 2480}`)
	want := make([]int, 48)
	want[12] = 1
	for bin := 36; bin < 48; bin++ {
		inspect[tabletest.Item](t, s, fmt.Sprint("get?key=", 200*bin+20))
		want[bin] = 1
	}
	reads, labels := heatOf(t, s)
	assert.Equal(t, want, reads)
	for _, bin := range []int{12, 36, 47} {
		key, err := strconv.Atoi(labels[bin])
		require.NoError(t, err)
		assert.InDelta(t, 200*bin+100, key, 2, "the label is the bin's middle key, whatever was asked for")
	}

	s.call(t, "POST /tables/items/scan", "")
	after, _ := heatOf(t, s)
	assert.False(t, slices.Equal(reads, after), "a scan with no bounds counts too")
}
