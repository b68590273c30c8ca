package main

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/geo"

	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

const (
	townCrossings  = 250_000
	longestJourney = 10_000 // metres, in a straight line
	warmJourneys   = 20
	coldRounds     = 9
)

// roadMap is the routing example's table, and the same edges in a Go map.
type roadMap struct {
	dir       string
	steps     stepMap
	pace      router.Pace
	crossings []router.Crossing
	longest   float64
}

type stepMap map[int64]router.Step

func (m stepMap) Get(_ context.Context, edge int64) (router.Step, bool, error) {
	step, found := m[edge]
	return step, found, nil
}

func (stepMap) Prefetch(...int64) {}

func (m *roadMap) Close() error { return os.RemoveAll(m.dir) }

func newRoadMap(b *bench, network roads.Network) (*roadMap, error) {
	edges, err := router.Edges(network)
	if err != nil {
		return nil, err
	}
	m := &roadMap{dir: filepath.Join(b.dir, "map"), steps: stepMap{}, pace: router.PaceOf(edges)}
	for _, e := range edges {
		m.steps[e.ID] = e.Step
		if len(e.Next) > 0 {
			m.crossings = append(m.crossings, router.Crossing{Node: e.To, At: orb.Point{e.ToLon, e.ToLat}, Edges: e.Next})
		}
	}
	m.longest = longestJourney * min(1, math.Sqrt(b.scale))
	_, err = router.PublishEdges(b.ctx, store.Dir(m.dir), "", edges)
	return m, err
}

func loadTown(b *bench) (*roadMap, error) {
	return load(b, "a town", func() (*roadMap, error) {
		return newRoadMap(b, roads.Grid(int(math.Sqrt(float64(b.scaled(townCrossings)))), 1))
	})
}

func loadChicago(b *bench) (*roadMap, error) {
	return load(b, "Chicago", func() (*roadMap, error) {
		links, nodes, err := chicago()
		if err != nil {
			return nil, err
		}
		program, err := b.commandLine()
		if err != nil {
			return nil, err
		}
		// roads.Load runs the command line.
		if err := os.Setenv("PATH", filepath.Dir(program)+string(filepath.ListSeparator)+os.Getenv("PATH")); err != nil {
			return nil, err
		}
		network, err := roads.Load(b.ctx, links, nodes)
		if err != nil {
			return nil, err
		}
		return newRoadMap(b, network)
	})
}

// journeys are the searches of a round.
type journeys [][2]router.Crossing

// draw picks pairs whose distance is over half of the longest.
func (t journeys) draw(m *roadMap) func(*rand.Rand) {
	return func(r *rand.Rand) {
		for i := 0; i < len(t); {
			t[i] = [2]router.Crossing{m.crossings[r.IntN(len(m.crossings))], m.crossings[r.IntN(len(m.crossings))]}
			if metres := geo.Distance(t[i][0].At, t[i][1].At); metres > m.longest/2 && metres <= m.longest {
				i++
			}
		}
	}
}

func (t journeys) search(ctx context.Context, graph router.Graph, pace router.Pace) (digest uint64, _ error) {
	for _, ends := range t {
		path, err := router.Search(ctx, graph, pace, ends[0], ends[1])
		if err != nil && !errors.Is(err, router.ErrNoRoute) {
			return 0, err
		}
		digest = mix(mix(digest, math.Float64bits(path.Secs)), uint64(len(path.Edges)))
	}
	return digest, nil
}

// warmRoute reads through the memory cache, as from S3, and keeps the search's calls to Prefetch.
func warmRoute(loadMap func(*bench) (*roadMap, error)) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		m, err := loadMap(b)
		if err != nil {
			return result{}, err
		}
		unmapped := struct{ store.Store }{store.Dir(m.dir)}
		table, err := reader.Open(b.ctx, unmapped, &reader.Options{Cache: reader.NewCache(1 << 30)})
		if err != nil {
			return result{}, err
		}
		defer table.Close()
		steps, err := reader.Bind[int64, router.Step](table)
		if err != nil {
			return result{}, err
		}
		snapshot, err := table.Snapshot()
		if err != nil {
			return result{}, err
		}
		defer snapshot.Close()
		if err := snapshot.Warm(b.ctx, reader.Query{}); err != nil {
			return result{}, err
		}
		t := make(journeys, warmJourneys)
		return b.race(trial{unit: "search", ops: len(t), draw: t.draw(m), contenders: []contender{
			{name: "cistern", run: func() (uint64, error) { return t.search(b.ctx, steps.At(snapshot), m.pace) }},
			{name: "map", run: func() (uint64, error) { return t.search(b.ctx, m.steps, m.pace) }},
		}})
	}
}

// coldRoute races a search with Prefetch against the same without, each on a table that has only been opened.
func coldRoute(loadMap func(*bench) (*roadMap, error)) func(*bench) (result, error) {
	return func(b *bench) (_ result, err error) {
		if err := needProgram("minio"); err != nil {
			return result{}, err
		}
		m, err := loadMap(b)
		if err != nil {
			return result{}, err
		}
		r, err := newRemote(b.ctx, m.dir)
		if err != nil {
			return result{}, err
		}
		defer func() { err = errors.Join(err, r.Close()) }()
		var steps *reader.Rows[int64, router.Step]
		reopen := func() (err error) {
			if err := r.reopen(b.ctx, reader.Options{}); err != nil {
				return err
			}
			steps, err = reader.Bind[int64, router.Step](r.table)
			return err
		}
		t := make(journeys, 1)
		return b.race(trial{unit: "search", ops: 1, rounds: coldRounds, draw: t.draw(m), contenders: []contender{
			{name: "cistern", prepare: reopen, run: func() (uint64, error) { return t.search(b.ctx, steps, m.pace) }},
			{name: "no-prefetch", prepare: reopen, run: func() (uint64, error) { return t.search(b.ctx, router.WithoutPrefetch{Graph: steps}, m.pace) }},
		}})
	}
}
