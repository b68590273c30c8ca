package main

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"

	"github.com/cistern/cistern/writer"
)

// wideRow has 12 columns. Its name is a string to own the row, and a []byte to borrow it.
type wideRow[Text string | []byte] struct {
	ID      int64     `cistern:"id"`
	From    int64     `cistern:"from_node"`
	To      int64     `cistern:"to_node"`
	Length  float64   `cistern:"length"`
	Speed   float32   `cistern:"speed"`
	Flags   int32     `cistern:"flags"`
	Class   int16     `cistern:"class"`
	Lanes   int8      `cistern:"lanes"`
	OneWay  bool      `cistern:"one_way"`
	Updated time.Time `cistern:"updated"`
	Name    Text      `cistern:"name"`
	Shape   []byte    `cistern:"shape"`
}

var syllables = [...]string{"an", "ber", "cor", "dale", "el", "ford", "gate", "hill", "ing", "lake", "mont", "north", "oak", "park", "ton", "wood"}

func newWideRow(r *rand.Rand, id int64) wideRow[string] {
	name := make([]byte, 0, 32)
	for range 3 + r.IntN(4) {
		name = append(name, syllables[r.IntN(len(syllables))]...)
	}
	return wideRow[string]{
		ID: id, From: r.Int64N(1 << 33), To: r.Int64N(1 << 33), Length: 100 * r.ExpFloat64(), Speed: 130 * r.Float32(),
		Flags: r.Int32N(1 << 20), Class: int16(r.IntN(40)), Lanes: int8(1 + r.IntN(6)), OneWay: r.IntN(3) == 0,
		Updated: time.Unix(1_600_000_000+r.Int64N(1e8), 0).UTC(), Name: string(name), Shape: randomBytes(r, 32+r.IntN(33)),
	}
}

func wideRows(keys []int64) dataset[wideRow[string]] {
	return dataset[wideRow[string]]{
		rows: func(yield func(wideRow[string]) bool) {
			r := seeded(3)
			for _, id := range keys {
				if !yield(newWideRow(r, id)) {
					return
				}
			}
		},
		options: writer.Options{Key: []string{"id"}},
		encode: func(row *wideRow[string], key, value []byte) (k, v []byte) {
			return appendInt(key, row.ID), row.append(value)
		},
	}
}

func loadWide(b *bench) (*keyed[int64], error) {
	return loadKeyed(b, "wide rows", func() ([]int64, dataset[wideRow[string]]) {
		keys := intKeys(b.scaled(10_000_000))
		return keys, wideRows(keys)
	})
}

var le = binary.LittleEndian

func flag8(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (w *wideRow[Text]) append(v []byte) []byte {
	v = le.AppendUint64(le.AppendUint64(v, uint64(w.From)), uint64(w.To))
	v = le.AppendUint32(le.AppendUint64(v, math.Float64bits(w.Length)), math.Float32bits(w.Speed))
	v = append(le.AppendUint16(le.AppendUint32(v, uint32(w.Flags)), uint16(w.Class)), byte(w.Lanes), flag8(w.OneWay))
	v = append(le.AppendUint64(v, uint64(w.Updated.UnixMicro())), byte(len(w.Name)))
	return append(append(v, w.Name...), w.Shape...)
}

// decode is the peers' decoder, written for these rows. It borrows Shape, and Name unless that is a string.
func (w *wideRow[Text]) decode(id int64, v []byte) {
	const fixed = 45
	nameEnd := fixed + int(v[fixed-1])
	*w = wideRow[Text]{
		ID: id, From: int64(le.Uint64(v)), To: int64(le.Uint64(v[8:])),
		Length: math.Float64frombits(le.Uint64(v[16:])), Speed: math.Float32frombits(le.Uint32(v[24:])),
		Flags: int32(le.Uint32(v[28:])), Class: int16(le.Uint16(v[32:])), Lanes: int8(v[34]), OneWay: v[35] != 0,
		Updated: time.UnixMicro(int64(le.Uint64(v[36:]))).UTC(), Name: Text(v[fixed:nameEnd]), Shape: v[nameEnd:],
	}
}

func (w *wideRow[Text]) digest() uint64 {
	return uint64(w.ID+3*w.From+5*w.To+7*w.Updated.Unix()) + math.Float64bits(w.Length) + uint64(math.Float32bits(w.Speed)) +
		uint64(w.Flags)<<32 + uint64(w.Class)<<8 + uint64(w.Lanes)<<1 + uint64(flag8(w.OneWay)) + 11*ends(w.Name) + 13*ends(w.Shape)
}
