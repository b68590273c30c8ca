package rowmap_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/rowmap"
)

// queue is the simplest caller: it fills one segment after another, and drains the oldest.
type queue struct {
	*rowmap.Map
	segments     []*rowmap.Segment
	segmentBytes int
}

func (q *queue) roomFor(key, value []byte) *rowmap.Segment {
	size := rowmap.EntryBytes(key, value)
	if n := len(q.segments); n == 0 || !q.segments[n-1].HasRoom(size) {
		q.segments = append(q.segments, q.NewSegment(max(size, q.segmentBytes), 0))
	}
	return q.segments[len(q.segments)-1]
}

func (q *queue) add(key, value []byte) { q.Add(q.roomFor(key, value), q.Hash(key), key, value, 0) }

// drainOldest keeps the entries that have been used, for one use.
func (q *queue) drainOldest(visit func(rowmap.Entry)) {
	oldest := q.segments[0]
	q.segments = q.segments[1:]
	q.Drain(oldest, func(e rowmap.Entry) (*rowmap.Segment, int) {
		visit(e)
		if e.Uses == 0 {
			return nil, 0
		}
		return q.roomFor(e.Key, e.Value), e.Uses - 1
	})
}

func valueOf(key []byte) []byte { return bytes.Repeat(key, len(key)*len(key)%23) }

func TestRandomOperationsAgreeWithAGoMap(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		q := &queue{Map: rowmap.New(r.Int64N(100_000)), segmentBytes: 1 << r.IntN(17)}
		uses := map[string]int{}
		forget := func(e rowmap.Entry) {
			require.Equal(t, uses[string(e.Key)], e.Uses)
			uses[string(e.Key)]--
			if e.Uses == 0 {
				delete(uses, string(e.Key))
			}
		}
		for range 5000 {
			key := fmt.Append(nil, r.IntN(1<<r.IntN(14)))[r.IntN(2):] // some are empty
			value, firstUseIn, found := q.Find(q.Hash(key), key)
			used, known := uses[string(key)]
			require.Equal(t, known, found)
			if found {
				require.True(t, bytes.Equal(valueOf(key), value))
				require.Equal(t, used == 0, firstUseIn != nil)
				uses[string(key)] = min(used+1, rowmap.MaxUses)
			} else {
				q.add(key, valueOf(key))
				uses[string(key)] = 0
			}
			if r.IntN(1+q.segmentBytes/4) == 0 {
				q.drainOldest(forget)
			}
		}
		listed := map[string]int{}
		for count := range rowmap.MaxUses + 1 {
			for e := range q.Used(count) {
				listed[string(e.Key)] = count
			}
		}
		require.Equal(t, uses, listed)
		require.EqualValues(t, len(uses), q.Len())
		for len(q.segments) > 0 {
			q.drainOldest(forget)
		}
		require.Empty(t, uses)
		require.Zero(t, q.IndexBytes())
	}
}

func TestAnEntryLargerThanASegmentHasOneToItself(t *testing.T) {
	q := &queue{Map: rowmap.New(2), segmentBytes: 64}
	large := bytes.Repeat([]byte("x"), rowmap.MaxSegmentBytes+1)
	q.add([]byte("large"), large)
	q.add([]byte("small"), []byte("y"))
	require.Len(t, q.segments, 2)
	value, _, _ := q.Find(q.Hash([]byte("large")), []byte("large"))
	require.Equal(t, large, value)
}

func TestTheIndexTakesAFewBytesForEachEntry(t *testing.T) {
	const entries = 200_000
	q := &queue{Map: rowmap.New(entries), segmentBytes: rowmap.MaxSegmentBytes}
	for i := range entries {
		q.add(fmt.Append(nil, i), nil)
	}
	require.Less(t, q.IndexBytes(), int64(14*entries))
}

func TestReadersSeeTheRightValueOrNoneWhileEntriesMove(t *testing.T) {
	q := &queue{Map: rowmap.New(1000), segmentBytes: 256}
	var isDone atomic.Bool
	var hits atomic.Int64
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for !isDone.Load() {
				key := fmt.Append(nil, rand.IntN(300))
				if value, _, found := q.Find(q.Hash(key), key); found {
					hits.Add(1)
					assert.Equal(t, valueOf(key), value)
				}
			}
		})
	}
	for i := 0; i < 20_000 || hits.Load() < 1000; i++ {
		if key := fmt.Append(nil, i%300); !q.Has(q.Hash(key), key) {
			q.add(key, valueOf(key))
		}
		if len(q.segments) > 10 {
			q.drainOldest(func(rowmap.Entry) {})
		}
		if i%5000 == 0 {
			q.Clear()
			q.segments = nil
		}
	}
	isDone.Store(true)
	readers.Wait()
}
