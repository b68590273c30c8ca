package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"sort"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// zipfExponent is YCSB's.
const zipfExponent = 0.99

// zipfRanks returns a function that draws from 0 to n-1, each with a weight of 1/(rank+1)^zipfExponent. It looks up
// the exact distribution, since rand.Zipf takes no exponent below 1.
func zipfRanks(n int) func(*rand.Rand) int {
	cumulative := make([]float64, n)
	var total float64
	for rank := range cumulative {
		total += math.Pow(float64(rank+1), -zipfExponent)
		cumulative[rank] = total
	}
	return func(r *rand.Rand) int { return sort.SearchFloat64s(cumulative, r.Float64()*total) }
}

// loneTable is int keys in Cistern alone, for the cases whose peers are caches.
type loneTable struct {
	dir   string
	bytes int64
	keys  []int64 // in order
}

func newLoneTable(b *bench, keys []int64, d dataset[blob[int64]]) (*loneTable, error) {
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	commit, err := d.write(b.ctx, dir)
	return &loneTable{dir, commit.Bytes, keys}, err
}

func (t *loneTable) Close() error { return os.RemoveAll(t.dir) }

// openCounted opens the table as a remote one, through a store that counts its requests.
func (t *loneTable) openCounted(b *bench, options reader.Options) (*reader.Table, *countingStore, error) {
	counted := &countingStore{Store: store.Dir(t.dir)}
	options.Poll = -1
	table, err := reader.Open(b.ctx, counted, &options)
	return table, counted, err
}

// hotSet is a table of which a random tenth is read, evenly. Every block has hot rows, and none has many.
type hotSet struct {
	*loneTable
	hot     []int64
	hotRows dataset[blob[int64]]
	redis   *redisPair // nil until a case needs it
}

func loadHotSet(b *bench) (*hotSet, error) {
	return load(b, "a scattered hot set", func() (*hotSet, error) {
		keys := intKeys(b.scaled(2_000_000))
		all := blobs(keys, appendInt)
		table, err := newLoneTable(b, keys, all)
		if err != nil {
			return nil, err
		}
		s := &hotSet{loneTable: table, hotRows: all}
		isHot := map[int64]bool{}
		for _, i := range seeded(7).Perm(len(keys))[:len(keys)/10] {
			s.hot = append(s.hot, keys[i])
			isHot[keys[i]] = true
		}
		s.hotRows.rows = func(yield func(blob[int64]) bool) {
			for row := range all.rows {
				if isHot[row.Key] && !yield(row) {
					return
				}
			}
		}
		return s, nil
	})
}

// settle reads the hot keys again and again, in a new order each time, until the store is no longer asked. It gives up
// quietly, and leaves the case to judge its own gets.
func (s *hotSet) settle(read func([]int64) (uint64, error), counted *countingStore) error {
	const maxPasses = 10
	r := seeded(8)
	for range maxPasses {
		r.Shuffle(len(s.hot), func(i, j int) { s.hot[i], s.hot[j] = s.hot[j], s.hot[i] })
		counted.reads.Store(0)
		if _, err := read(s.hot); err != nil || counted.reads.Load() == 0 {
			return err
		}
	}
	counted.reads.Store(0)
	return nil
}

func (s *hotSet) Close() (err error) {
	if s.redis != nil {
		err = s.redis.Close()
	}
	return errors.Join(err, s.loneTable.Close())
}
