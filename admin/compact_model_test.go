package admin_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// parcel has columns that a dead key has no valid value for, and is long enough that a layer is read in several chunks.
type parcel struct {
	Depot, Number int64
	Size          struct{ Width, Height int8 }
	Weight        *int16
	Label         string
}

type parcelModel map[[2]int64]parcel

func (m parcelModel) keys() [][2]int64 {
	return slices.SortedFunc(maps.Keys(m), func(a, b [2]int64) int { return slices.Compare(a[:], b[:]) })
}

// put adds or replaces some rows, a few of them with what they had, and returns them.
func (m parcelModel) put(r *rand.Rand, rows int) []parcel {
	added := parcelModel{}
	for range rows {
		p := parcel{Depot: r.Int64N(40) - 20, Number: r.Int64N(80) - 40}
		p.Size.Width = int8(r.IntN(2))
		p.Label = fmt.Sprint(r.IntN(2), p.Depot, p.Number, strings.Repeat("x", 900))
		if r.IntN(2) == 0 {
			p.Weight = new(int16(r.IntN(2)))
		}
		added[[2]int64{p.Depot, p.Number}] = p
	}
	maps.Copy(m, added)
	return slices.Collect(maps.Values(added))
}

func (m parcelModel) changesSince(before parcelModel) (changes []admin.RowChange) {
	both := maps.Clone(before)
	maps.Copy(both, m)
	for _, key := range both.keys() {
		old, had := before[key]
		now, has := m[key]
		change := admin.RowChange{Key: reader.Key{key[0], key[1]}}
		switch {
		case !had:
			change.Kind = admin.Added
		case !has:
			change.Kind = admin.Removed
		case !reflect.DeepEqual(old, now):
			change.Kind = admin.Changed
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

func TestCompactionsAndDiffsOfManyChunksAgreeWithAModel(t *testing.T) {
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 0))
		dir, model := tabletest.Dir(t), parcelModel{}
		options := writer.Options{Key: []string{"Depot", "Number"}, Append: true, NoCompact: true}
		if seed == 0 {
			options.Partitioner, options.Partitions = schema.Hash, 3
		}
		first := tabletest.Write(t, dir, options, model.put(r, 6000)...)
		original := maps.Clone(model)
		for _, full := range []bool{false, true} {
			for range 2 {
				tabletest.Write(t, dir, options, model.put(r, 250)...)
				var gone []reader.Query
				for _, key := range model.keys() {
					if r.IntN(20) == 0 {
						gone = append(gone, reader.Query{Prefix: reader.Key{key[0], key[1]}})
						delete(model, key)
					}
				}
				_, err := admin.Delete(t.Context(), dir, gone...)
				require.NoError(t, err)
			}
			compact(t, dir, full)
			layers := tabletest.Info(t, dir).Layers
			require.Equal(t, full, layers[len(layers)-1].Dead == 0, "seed %d", seed)

			var want []parcel
			for _, key := range model.keys() {
				want = append(want, model[key])
			}
			require.Equal(t, want, tabletest.ReadAll[parcel](t, dir, ""), "seed %d", seed)
			changes, err := tabletest.Collect(admin.DiffRows(t.Context(), dir, first.Name(), tabletest.Info(t, dir).Name()))
			require.NoError(t, err)
			require.Equal(t, model.changesSince(original), changes, "seed %d", seed)
		}
	}
}
