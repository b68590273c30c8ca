package main

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/paulmach/orb/maptile"

	"github.com/cistern/cistern/reader"
)

// maxQueries bounds a search's memory. It allows for a year of a square 30 km wide.
const maxQueries = 500_000

// tileRow says which microtiles of a tile an activity was in, during one step of time.
type tileRow struct {
	Tile       int64     `cistern:"tile"`      // its quadkey
	Week       time.Time `cistern:"week,date"` // its Monday, in UTC
	Offset     int32     `cistern:"offset"`    // seconds from then to the step's start
	Activity   string    `cistern:"activity_id"`
	Microtiles int64     `cistern:"microtiles"` // a bit for each, row by row from the north-west
}

// search covers the tiles that an area touches, and the steps that overlap a time. That includes from, but not to.
type search struct {
	area     area
	from, to time.Time
}

// visit is a step of time during which an activity was in a microtile.
type visit struct {
	place microtile
	step  int64 // counted from 1970
}

// finding is what a search found.
type finding struct {
	version int64
	rows    int
	visits  map[string][]visit // by activity
}

// find runs a search's queries as one scan, which fetches what they need together.
func find(ctx context.Context, table *reader.Table, queries []reader.Query) (finding, error) {
	tiles, err := reader.Bind[reader.Key, tileRow](table)
	if err != nil {
		return finding{}, err
	}
	// The stream may commit meanwhile. A version has all of an activity, or none of it.
	snapshot, err := table.Snapshot()
	if err != nil {
		return finding{}, err
	}
	defer snapshot.Close()

	found := finding{version: snapshot.Info().Version, visits: map[string][]visit{}}
	for row, err := range tiles.At(snapshot).Scan(ctx, queries...) {
		if err != nil {
			return finding{}, err
		}
		found.rows++
		found.visits[row.Activity] = row.appendVisits(found.visits[row.Activity])
	}
	return found, nil
}

// queries returns one for each tile and week. That is a whole partition key, so it goes to one file in each layer,
// whose filter rules out nearly all the tiles that nobody was in.
func (s search) queries() ([]reader.Query, error) {
	if !s.from.Before(s.to) {
		return nil, fmt.Errorf("the search would end at %s, which is not after its start at %s",
			s.to.Format(time.RFC3339), s.from.Format(time.RFC3339))
	}
	first, last := s.from.Truncate(step), s.to.Add(-1).Truncate(step)
	corner, columns, rows := s.area.tiles()
	weeks := int((weekOf(last).Unix()-weekOf(first).Unix())/seconds(week)) + 1
	if columns*rows*weeks > maxQueries {
		return nil, fmt.Errorf("%s from %s to %s is %d tiles times %d weeks, and the limit is %d: narrow --area, --from or --to",
			s.area, s.from.Format(time.DateOnly), s.to.Format(time.DateOnly), columns*rows, weeks, maxQueries)
	}

	queries := make([]reader.Query, 0, columns*rows*weeks)
	for monday := weekOf(first); !monday.After(last); monday = monday.Add(week) {
		from := reader.Key{max(first.Unix()-monday.Unix(), 0)}
		to := reader.Key{min(last.Add(step).Unix()-monday.Unix(), seconds(week))}
		for i := range columns * rows {
			tile := maptile.New((corner.X+uint32(i%columns))%tilesRoundWorld, corner.Y+uint32(i/columns), zoom)
			queries = append(queries, reader.Query{Prefix: reader.Key{tile.Quadkey(), monday}, From: from, To: to})
		}
	}
	return queries, nil
}

func (r tileRow) appendVisits(visits []visit) []visit {
	tile := maptile.FromQuadkey(uint64(r.Tile), zoom)
	corner := microtile{int32(tile.X) * side, int32(tile.Y) * side}
	when := (r.Week.Unix() + int64(r.Offset)) / seconds(step)
	for mask := uint64(r.Microtiles); mask != 0; mask &= mask - 1 {
		bit := int32(bits.TrailingZeros64(mask))
		visits = append(visits, visit{corner.moved(bit%side, bit/side), when})
	}
	return visits
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }
