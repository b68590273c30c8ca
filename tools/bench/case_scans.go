package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"github.com/cistern/cistern/reader"
)

var errEnough = errors.New("enough rows")

// scan reads keys and values from a random key on, and stops itself: no contender knows the end in advance.
func scan(b *bench) (result, error) {
	const length = 100
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[int64, blob[int64]](data.table)
	if err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(15_000))
	ours := contender{name: "cistern", run: func() (digest uint64, _ error) {
		var left int
		use := func(row *blob[int64]) error {
			digest = mix(digest, uint64(row.Key)+ends(row.Value))
			left--
			if left == 0 {
				return errEnough
			}
			return nil
		}
		for _, key := range w.keys {
			left = length
			if err := rows.ViewScan(b.ctx, use, reader.Query{From: reader.Key{key}}); err != nil && left > 0 {
				return 0, err
			}
		}
		return digest, nil
	}}
	peers := data.peers(func(kv keyValues) (digest uint64) {
		for _, start := range w.encoded {
			left := length
			for key, value := kv.seek(start); key != nil; key, value = kv.next() {
				digest = mix(digest, binary.BigEndian.Uint64(key)+ends(value))
				left--
				if left == 0 {
					break
				}
			}
		}
		return digest
	})
	t := w.trial(uniform(data.keys), appendInt, append([]contender{ours}, peers...)...)
	t.unit = "scan"
	return b.race(t)
}

// window reads one month of one edge. Every edge is as likely as any other, so most windows hold few rows, or none.
func window(b *bench) (result, error) {
	data, err := loadTrips(b)
	if err != nil {
		return result{}, err
	}
	rows, err := reader.Bind[tripKey, trip](data.table)
	if err != nil {
		return result{}, err
	}
	type span struct{ from, to tripKey }
	w := newWork[span](b.scaled(getsPerRound))
	ours := contender{name: "cistern", run: func() (digest uint64, err error) {
		use := func(row *trip) error {
			digest = mix(digest, row.digest())
			return nil
		}
		for i := 0; i < len(w.keys) && err == nil; i++ {
			s := &w.keys[i]
			err = rows.ViewScan(b.ctx, use, reader.Query{Prefix: reader.Key{s.from.Edge}, From: reader.Key{s.from.At}, To: reader.Key{s.to.At}})
		}
		return digest, err
	}}
	peers := data.peers(func(kv keyValues) (digest uint64) {
		var row trip
		for _, both := range w.encoded {
			from, to := both[:len(both)/2], both[len(both)/2:]
			for key, value := kv.seek(from); key != nil && bytes.Compare(key, to) < 0; key, value = kv.next() {
				row.decode(key, value)
				digest = mix(digest, row.digest())
			}
		}
		return digest
	})
	edges := data.keys[len(data.keys)-1].Edge + 1
	t := w.trial(func(r *rand.Rand) span {
		edge := r.Int64N(edges)
		month := startOf(r.IntN(months))
		return span{tripKey{Edge: edge, At: month}, tripKey{Edge: edge, At: month.AddDate(0, 1, 0)}}
	}, func(dst []byte, s span) []byte {
		return appendTripKey(appendTripKey(dst, s.from), s.to)
	}, append([]contender{ours}, peers...)...)
	t.unit = "window"
	return b.race(t)
}

// fullScan reads the Parquet file of the size case, and one with no compression or encoding, which is the fastest.
func fullScan(b *bench) (result, error) {
	data, file, err := loadTripsParquet(b)
	if err != nil {
		return result{}, err
	}
	plain := data.path("plain.parquet")
	if err := writePlainParquet(plain, data.commit.Rows); err != nil {
		return result{}, err
	}
	type seconds struct {
		Seconds int32 `cistern:"secs"`
	}
	rows, err := reader.Bind[tripKey, seconds](data.table)
	if err != nil {
		return result{}, err
	}
	return b.race(trial{unit: "row", ops: int(data.commit.Rows), contenders: []contender{
		{name: "cistern", run: func() (sum uint64, err error) {
			err = rows.ViewBatches(b.ctx, func(batch []seconds) error {
				var part uint64
				for _, row := range batch {
					part += uint64(row.Seconds)
				}
				sum += part
				return nil
			}, reader.Query{})
			return sum, err
		}},
		{name: "parquet", run: func() (uint64, error) { return sumParquetColumn(file, "secs") }},
		{name: "parquet-plain", run: func() (uint64, error) { return sumParquetColumn(plain, "secs") }},
	}})
}

func size(b *bench) (result, error) {
	data, file, err := loadTripsParquet(b)
	if err != nil {
		return result{}, err
	}
	r := result{unit: "bytes/row"}
	for _, s := range [][2]string{{"cistern", data.path("cistern")}, {"parquet", file}, {"pebble", data.path("pebble")}} {
		stored, err := diskBytes(s[1])
		if err != nil {
			return r, err
		}
		r.series = append(r.series, series{name: s[0], samples: []float64{float64(stored) / float64(data.commit.Rows)}})
	}
	return r, nil
}
