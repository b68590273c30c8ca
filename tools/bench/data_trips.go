package main

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/cistern/cistern/writer"
)

type tripKey struct {
	Edge     int64     `cistern:"edge_id"`
	At       time.Time `cistern:"time"`
	Activity int64     `cistern:"activity_id"`
}

// trip is one activity's traversal of one edge.
type trip struct {
	tripKey
	Seconds int32 `cistern:"secs"`
	Sport   int8  `cistern:"sport"`
	Purpose int8  `cistern:"purpose"`
	Forward bool  `cistern:"forward"`
}

var firstMonth = time.Date(2023, time.January, 1, 0, 0, 0, 0, time.UTC)

const (
	months       = 36
	tripsPerEdge = 20 // on average
)

// trips makes about n traversals. Edges' popularity is log-normal: half have under 5, the busiest thousands.
func trips(n int) dataset[trip] {
	const (
		sigma             = 1.7
		activitiesASecond = 38 // 100 million a month
		uploadDelay       = 24 * 60 * 60 * activitiesASecond
	)
	period := int64(startOf(months).Sub(firstMonth).Seconds())
	rows := func(yield func(trip) bool) {
		r := seeded(4)
		var group []trip
		for edge, left := int64(0), n; left > 0; edge++ {
			count := min(left, int(math.Round(tripsPerEdge*math.Exp(sigma*r.NormFloat64()-sigma*sigma/2))))
			typical := 5 + 60*r.ExpFloat64()
			group = group[:0]
			for range count {
				second := r.Int64N(period)
				group = append(group, trip{
					tripKey: tripKey{edge, firstMonth.Add(time.Duration(second) * time.Second), second*activitiesASecond + r.Int64N(uploadDelay)},
					Seconds: int32(typical * math.Exp(0.4*r.NormFloat64())),
					Sport:   int8(min(7, 1.5*r.ExpFloat64())), Purpose: int8(r.IntN(3)), Forward: r.IntN(2) == 0,
				})
			}
			slices.SortFunc(group, func(a, b trip) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Activity, b.Activity)) })
			for _, t := range slices.CompactFunc(group, func(a, b trip) bool { return a.tripKey == b.tripKey }) {
				left--
				if !yield(t) {
					return
				}
			}
		}
	}
	return dataset[trip]{
		rows:    rows,
		options: writer.Options{Key: []string{"edge_id", "time", "activity_id"}},
		encode: func(t *trip, key, value []byte) (k, v []byte) {
			return appendTripKey(key, t.tripKey), append(le.AppendUint32(value, uint32(t.Seconds)), byte(t.Sport), byte(t.Purpose), flag8(t.Forward))
		},
	}
}

func appendTripKey(dst []byte, k tripKey) []byte {
	return appendInt(appendInt(appendInt(dst, k.Edge), k.At.UnixMicro()), k.Activity)
}

func (t *trip) decode(k, v []byte) {
	be := binary.BigEndian
	*t = trip{
		tripKey{int64(be.Uint64(k)), time.UnixMicro(int64(be.Uint64(k[8:]))).UTC(), int64(be.Uint64(k[16:]))},
		int32(le.Uint32(v)), int8(v[4]), int8(v[5]), v[6] != 0,
	}
}

// month counts from firstMonth.
func (t *trip) month() int {
	return 12*(t.At.Year()-firstMonth.Year()) + int(t.At.Month()-firstMonth.Month())
}

func (t *trip) digest() uint64 {
	return uint64(t.Edge+3*t.At.Unix()+5*t.Activity) + uint64(t.Seconds)<<32 + uint64(t.Sport)<<8 + uint64(t.Purpose)<<1 + uint64(flag8(t.Forward))
}

// loadTrips keeps one key in eight, at random: enough to ask for, and a fraction of the memory.
func loadTrips(b *bench) (*keyed[tripKey], error) {
	return loadKeyed(b, "traversals", func() (keys []tripKey, _ dataset[trip]) {
		r := seeded(5)
		d := trips(b.scaled(20_000_000))
		for t := range d.rows {
			if r.IntN(8) == 0 {
				keys = append(keys, t.tripKey)
			}
		}
		return keys, d
	})
}

func startOf(month int) time.Time { return firstMonth.AddDate(0, month, 0) }
