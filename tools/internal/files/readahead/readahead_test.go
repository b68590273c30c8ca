package readahead_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/tools/internal/files/readahead"
)

const (
	mib       = 1 << 20
	roundTrip = 30 * time.Millisecond
)

func TestAnyReadsGiveTheFilesBytes(t *testing.T) {
	noise := tabletest.Noise(6 * mib)
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		cache := readahead.New(t.Context())
		var readers sync.WaitGroup
		for _, size := range []int64{0, 1, mib, mib + 1, r.Int64N(6 * mib)} {
			model := bytes.NewReader(noise[:size])
			file := cache.Add(size, func(_ context.Context, p []byte, off int64) error {
				_, err := model.ReadAt(p, off)
				return err
			})
			r := rand.New(rand.NewPCG(seed, uint64(size)))
			readers.Go(func() {
				for range 10 {
					spans := make([]readahead.Span, r.IntN(6))
					for i := range spans {
						start := r.Int64N(size+20) - 10
						spans[i] = readahead.Span{Start: start, End: start + r.Int64N(1<<r.IntN(23))}
					}
					file.Expect(spans...)
					off := r.Int64N(size + 2)
					want := make([]byte, 1+r.IntN(1<<r.IntN(22)))
					got := make([]byte, len(want))
					wantCount, wantErr := model.ReadAt(want, off)
					count, err := file.Open().ReadAt(got, off)
					assert.True(t, count == wantCount && errors.Is(err, wantErr) && bytes.Equal(want, got), "seed %d, size %d", seed, size)
				}
			})
		}
		readers.Wait()
		cache.Close()
	}
}

// server answers after a round trip, and counts.
type server struct {
	*readahead.Cache
	bytes atomic.Int64
}

func inVirtualTime(t *testing.T, test func(*testing.T, *server)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{Cache: readahead.New(t.Context())}
		defer s.Close()
		test(t, s)
	})
}

func (s *server) add(size int64) *readahead.File {
	return s.Add(size, func(_ context.Context, p []byte, _ int64) error {
		s.bytes.Add(int64(len(p)))
		time.Sleep(roundTrip)
		return nil
	})
}

func roundTrips(work func()) int {
	start := time.Now()
	work()
	return int(time.Since(start) / roundTrip)
}

func read(t *testing.T, r io.ReaderAt, off, size int64) {
	_, err := io.CopyN(io.Discard, io.NewSectionReader(r, off, size), size)
	require.NoError(t, err)
}

func TestAStreamIsFetchedOnceAndABoundedWayAhead(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, s *server) {
		const size = 200 * mib
		before := tabletest.LiveHeap()
		file := s.add(size)
		file.Expect(readahead.Span{End: size})
		r := file.Open()
		read(t, r, 0, 20*mib)
		time.Sleep(time.Hour)
		assert.LessOrEqual(t, s.bytes.Load(), int64(56*mib))
		assert.LessOrEqual(t, roundTrips(func() { read(t, r, 20*mib, size-20*mib) }), 6)
		time.Sleep(time.Hour)
		assert.EqualValues(t, size, s.bytes.Load())
		assert.Less(t, tabletest.LiveHeap()-before, int64(70*mib))
	})
}

func TestSmallFilesShareTheirRoundTrips(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, s *server) {
		files := make([]*readahead.File, 640)
		for i := range files {
			files[i] = s.add(1000)
		}
		pass := func() {
			for _, file := range files {
				read(t, file.Open(), 0, 1000)
			}
		}
		assert.InDelta(t, 5, roundTrips(pass), 1)
		assert.Zero(t, roundTrips(pass))
	})
}

func TestOnlyWhatIsExpectedIsFetchedAhead(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, s *server) {
		files := make([]*readahead.File, 8)
		for i := range files {
			files[i] = s.add(100 * mib)
			files[i].Expect(readahead.Span{Start: 50 * mib, End: 51 * mib}, readahead.Span{Start: 10 * mib, End: 12 * mib})
		}
		assert.Equal(t, 2, roundTrips(func() {
			for _, file := range files {
				r := file.Open()
				read(t, r, 100*mib-8, 8)
				read(t, r, 50*mib, mib)
				read(t, r, 10*mib, 2*mib)
			}
		}))
		assert.EqualValues(t, 28*mib, s.bytes.Load())
		assert.Equal(t, 1, roundTrips(func() {
			_, err := files[7].Open().ReadAt(make([]byte, 5*mib), 20*mib)
			require.NoError(t, err)
		}))
		assert.EqualValues(t, 33*mib, s.bytes.Load())
	})
}

func TestLookingAtLaterFilesWastesLittle(t *testing.T) {
	for _, size := range []int64{2 * mib, 10 * mib, 50 * mib} {
		inVirtualTime(t, func(t *testing.T, s *server) {
			const total = 200 * mib
			files := make([]*readahead.File, total/size)
			for i := range files {
				files[i] = s.add(size)
				files[i].Expect(readahead.Span{End: size})
			}
			trips := roundTrips(func() {
				for i, file := range files {
					read(t, files[min(i+3, len(files)-1)].Open(), 0, mib)
					read(t, file.Open(), 0, size)
				}
			})
			assert.Less(t, s.bytes.Load(), int64(total*1.1), size)
			assert.Less(t, trips, 30, size)
		})
	}
}

func TestOnlyAReadMeetsAFailure(t *testing.T) {
	broken := errors.New("broken")
	cache := readahead.New(t.Context())
	defer cache.Close()
	first := cache.Add(10, func(context.Context, []byte, int64) error { return nil })
	second := cache.Add(10, func(context.Context, []byte, int64) error { return broken })
	cache.Add(10, func(ctx context.Context, _ []byte, _ int64) error {
		<-ctx.Done() // Close must end it
		return ctx.Err()
	})
	r := first.Open()
	read(t, r, 0, 10)
	require.NoError(t, r.Err())
	r = second.Open()
	_, err := r.ReadAt(make([]byte, 1), 0)
	require.ErrorIs(t, err, broken)
	require.ErrorIs(t, r.Err(), broken)
}
