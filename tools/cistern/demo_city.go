package main

import (
	"math/rand/v2"
)

type roadKey struct {
	From int64 `cistern:"from"`
	To   int64 `cistern:"to"`
}

var roadKeyColumns = []string{"from", "to"}

type road struct {
	roadKey
	Name   string  `cistern:"name"`
	Metres float32 `cistern:"metres"`
	Speed  int16   `cistern:"speed_kmh"`
	Lanes  int8    `cistern:"lanes"`
}

// grid is a square city with that many junctions to a side. Junctions have even ids, so that the odd ones
// between them are absent. Each road follows from its key, so answers can be checked with no copy of the table.
type grid int64

var streetNames = [...]string{
	"Aqueduct Way", "Weir Street", "Canal Road", "Spring Lane", "Fountain Avenue", "Mill Race", "Well Walk", "Sluice Row",
}

func (g grid) junctions() int64 { return int64(g * g) }

// exits returns the keys of the roads that leave a junction, in key order.
func (g grid) exits(from int64) (keys []roadKey) {
	side := int64(g)
	row, column := from/2/side, from/2%side
	for _, to := range [][2]int64{{row - 1, column}, {row, column - 1}, {row, column + 1}, {row + 1, column}} {
		if min(to[0], to[1]) >= 0 && max(to[0], to[1]) < side {
			keys = append(keys, roadKey{from, 2 * (to[0]*side + to[1])})
		}
	}
	return keys
}

func (g grid) shuffledKeys() []roadKey {
	keys := make([]roadKey, 0, 4*g.junctions())
	for junction := range g.junctions() {
		keys = append(keys, g.exits(2*junction)...)
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	return keys
}

func (g grid) road(key roadKey) road {
	street := key.From / 2 % int64(g)
	if max(key.From, key.To)-min(key.From, key.To) == 2 { // it runs along a row
		street = key.From / 2 / int64(g)
	}
	var noise rand.PCG
	noise.Seed(uint64(key.From+key.To), uint64(key.From*key.To)) // the same in both directions
	r := road{key, streetNames[street%int64(len(streetNames))], 60 + float32(noise.Uint64()%2000)/10, 30, 1}
	if street%10 == 0 {
		r.Speed = 60
		r.Lanes = 2
	}
	return r
}

// slowedRoad is a road in the second version, in which every row differs from the first's.
func (g grid) slowedRoad(key roadKey) road {
	r := g.road(key)
	r.Speed -= 10
	return r
}
