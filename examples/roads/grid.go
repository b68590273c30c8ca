package roads

import (
	"fmt"
	"math/rand/v2"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"
)

const (
	blockDegrees = 0.001
	avenueEvery  = 8
	missingShare = 0.05 // of the side streets' blocks
)

// Grid makes up a town of size by size crossings, with about four edges for each. Its node at column x and row y has the
// id y*size + x. The same seed gives the same town.
func Grid(size int, seed uint64) Network {
	random := rand.New(rand.NewPCG(seed, 0))
	town := Network{Nodes: make(map[int64]orb.Point, size*size)}
	node := func(x, y int) int64 { return int64(y*size + x) }
	for y := range size {
		for x := range size {
			town.Nodes[node(x, y)] = orb.Point{
				(float64(x) + random.Float64()/3) * blockDegrees,
				(float64(y) + random.Float64()/3) * blockDegrees,
			}
		}
	}
	street := func(a, b int64, line int, direction string) {
		kind := "Street"
		kph := float64(30 + 10*random.IntN(3))
		if line%avenueEvery == 0 {
			kind = "Avenue"
			kph = 60
		} else if random.Float64() < missingShare {
			return
		}
		name := fmt.Sprintf("%s %s %d", direction, kind, line+1)
		town.connect(a, b, name, kph)
		town.connect(b, a, name, kph)
	}
	for y := range size {
		for x := range size {
			if x+1 < size {
				street(node(x, y), node(x+1, y), y, "East")
			}
			if y+1 < size {
				street(node(x, y), node(x, y+1), x, "North")
			}
		}
	}
	return town
}

func (n *Network) connect(from, to int64, name string, kph float64) {
	path := orb.LineString{n.Nodes[from], n.Nodes[to]}
	n.Edges = append(n.Edges, Edge{
		ID: int64(len(n.Edges)), From: from, To: to, Name: name, Metres: geo.LengthHaversine(path), KPH: kph, Path: path,
	})
}
