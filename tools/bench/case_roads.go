package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// road is what a router needs of a link in the Chicago network.
type road struct {
	ID       int64  `cistern:"link_id"`
	From     int64  `cistern:"from_node_id"`
	To       int64  `cistern:"to_node_id"`
	Name     []byte `cistern:"name"`
	Geometry []byte `cistern:"geometry"`
}

func (r *road) digest() uint64 {
	return uint64(r.ID+3*r.From+5*r.To) + 7*ends(r.Name) + ends(r.Geometry)
}

// chicago returns the paths of the road network's files.
func chicago() (links, nodes string, _ error) {
	root := os.Getenv("CISTERN_TEST_DATA")
	if root == "" {
		return "", "", fmt.Errorf("%w: set CISTERN_TEST_DATA for the road network", errUnavailable)
	}
	dir := filepath.Join(root, "data", "geo")
	return filepath.Join(dir, "chicago_osm_links.csv"), filepath.Join(dir, "chicago_osm_nodes.csv"), nil
}

func readRoads() (roads []road, err error) {
	links, _, err := chicago()
	if err != nil {
		return nil, err
	}
	file, err := os.Open(links)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	for i := 1; i < len(records) && err == nil; i++ {
		text := func(column string) string { return records[i][slices.Index(records[0], column)] }
		number := func(column string) int64 {
			n, parseErr := strconv.ParseInt(text(column), 10, 64)
			err = errors.Join(err, parseErr)
			return n
		}
		roads = append(roads, road{number("link_id"), number("from_node_id"), number("to_node_id"), []byte(text("name")), []byte(text("geometry"))})
	}
	return roads, err
}

func loadRoads(b *bench) (data *keyed[int64], d dataset[road], err error) {
	roads, err := readRoads()
	if err != nil {
		return nil, d, err
	}
	d = dataset[road]{
		rows:    slices.Values(roads),
		options: writer.Options{Key: []string{"link_id"}},
		encode: func(r *road, key, value []byte) (k, v []byte) {
			value = le.AppendUint16(le.AppendUint64(le.AppendUint64(value, uint64(r.From)), uint64(r.To)), uint16(len(r.Name)))
			return appendInt(key, r.ID), append(append(value, r.Name...), r.Geometry...)
		},
	}
	data, err = loadKeyed(b, "roads", func() (keys []int64, _ dataset[road]) {
		for _, r := range roads {
			keys = append(keys, r.ID)
		}
		return keys, d
	})
	return data, d, err
}

func raceRoads(b *bench, data *keyed[int64], table *reader.Table, gets int) (result, error) {
	w := newWork[int64](b.scaled(gets))
	return raceWithFloor(b, data.fixture, w.trial(uniform(data.keys), appendInt, viewer(b, table, w, (*road).digest)), func(kv keyValues) (digest uint64) {
		for i, key := range w.encoded {
			v := kv.get(key)
			nameEnd := 18 + int(le.Uint16(v[16:]))
			row := road{w.keys[i], int64(le.Uint64(v)), int64(le.Uint64(v[8:])), v[18:nameEnd], v[nameEnd:]}
			digest = mix(digest, row.digest())
		}
		return digest
	})
}

func getRoads(b *bench) (result, error) {
	data, _, err := loadRoads(b)
	if err != nil {
		return result{}, err
	}
	return raceRoads(b, data, data.table, getsPerRound)
}

// getZstd reads real text, which compresses, against peers that have nothing to inflate. It all fits in the cache.
func getZstd(b *bench) (result, error) { return raceZstd(b, nil) }

// getZstdMiss has no cache, as if the table were far larger than it: each get inflates a block.
func getZstdMiss(b *bench) (result, error) {
	return raceZstd(b, &reader.Options{Cache: reader.NewCache(0)})
}

func raceZstd(b *bench, options *reader.Options) (result, error) {
	data, d, err := loadRoads(b)
	if err != nil {
		return result{}, err
	}
	d.options.Compression = schema.Zstd
	if _, err := d.write(b.ctx, data.path("zstd")); err != nil {
		return result{}, err
	}
	table, err := reader.Open(b.ctx, store.Dir(data.path("zstd")), options)
	if err != nil {
		return result{}, err
	}
	defer table.Close()
	return raceRoads(b, data, table, getsPerRound/10)
}
