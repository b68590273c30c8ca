package router

import (
	"container/heap"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paulmach/orb"
)

// ErrNoRoute says that no road leads from one place to the other.
var ErrNoRoute = errors.New("no route")

// Graph is what a search needs of a *reader.Rows[int64, Step].
type Graph interface {
	Get(ctx context.Context, edge int64) (Step, bool, error)
	Prefetch(edges ...int64)
}

// Crossing is a node, and the edges that leave it.
type Crossing struct {
	Node  int64
	At    orb.Point
	Edges []int64
}

// Path is the answer of a search.
type Path struct {
	Edges []int64
	Secs  float64
	Reads int // how many edges the search got
}

// arrival is a way to reach a node.
type arrival struct {
	node     int64
	secs     float64
	next     []int64
	edge     int64
	previous int // among the arrivals
}

// Search finds the quickest path by A*.
func Search(ctx context.Context, graph Graph, pace Pace, from, to Crossing) (Path, error) {
	arrivals := []arrival{{node: from.Node, next: from.Edges}}
	best := map[int64]float64{from.Node: 0}
	open := frontier{{}}
	reads := 0
	for len(open) > 0 {
		at := open.pop()
		here := arrivals[at]
		if here.node == to.Node {
			return Path{edgesTo(arrivals, at), here.secs, reads}, nil
		}
		if here.secs > best[here.node] {
			continue
		}
		for _, edge := range here.next {
			step, found, err := graph.Get(ctx, edge)
			if err != nil {
				return Path{}, err
			}
			if !found {
				return Path{}, fmt.Errorf("the map lacks edge %d", edge)
			}
			reads++
			secs := here.secs + step.Secs
			if known, reached := best[step.To]; reached && known <= secs {
				continue
			}
			best[step.To] = secs
			open.push(lead{secs + pace.secs(to.At.Lon()-step.ToLon, to.At.Lat()-step.ToLat), len(arrivals)})
			arrivals = append(arrivals, arrival{step.To, secs, step.Next, edge, at})
			// While the search waits for one block, the whole frontier's are on their way. A node's edges are
			// neighbours, so one stands for all.
			graph.Prefetch(step.Next[:min(1, len(step.Next))]...)
		}
	}
	return Path{}, ErrNoRoute
}

func edgesTo(arrivals []arrival, at int) (edges []int64) {
	for ; at > 0; at = arrivals[at].previous {
		edges = append(edges, arrivals[at].edge)
	}
	slices.Reverse(edges)
	return edges
}

// lead is an arrival that is yet to be followed, and the least time in which it can lead to the goal.
type lead struct {
	estimate float64
	arrival  int
}

// frontier is a heap. Leads pass through push and pop, since heap.Push and heap.Pop would allocate for each.
type frontier []lead

func (f frontier) Len() int           { return len(f) }
func (f frontier) Less(i, j int) bool { return f[i].estimate < f[j].estimate }
func (f frontier) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(x any)        { *f = append(*f, x.(lead)) }

func (f *frontier) Pop() any {
	*f = (*f)[:len(*f)-1]
	return nil
}

func (f *frontier) push(l lead) {
	*f = append(*f, l)
	heap.Fix(f, len(*f)-1)
}

func (f *frontier) pop() int {
	first := (*f)[0]
	heap.Pop(f)
	return first.arrival
}
