package main

import (
	"errors"
	"math/rand/v2"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// pythonGets has one Python process get rows of features from Cistern, and from Redis.
type pythonGets struct {
	// way is "arrow" or "json" over plain HTTP, or else a method of the package.
	way    string
	served bool // whether the table is on a server, and not in a directory
}

func (c pythonGets) race(b *bench) (result, error) {
	err := errors.Join(needProgram("redis-server"), needPython(b, "hiredis", "numpy", "pyarrow", "redis"))
	if c.way != "arrow" && c.way != "json" {
		err = errors.Join(err, needPackage(b))
	}
	if err != nil {
		return result{}, err
	}
	e, err := loadFeatures(b)
	if err != nil {
		return result{}, err
	}
	redis, err := servers.StartRedis(b.ctx, "")
	if err != nil {
		return result{}, err
	}
	defer redis.Stop()
	location := e.path("cistern")
	if c.served {
		f, err := startFleet(b, 1, location, nil)
		if err != nil {
			return result{}, err
		}
		defer f.stop()
		location = f[0].URL + "/tables/t"
	}
	client, err := startPython(b, "feature_client.py", c.way, location, redis.Addr, e.path("rows.parquet"))
	if err != nil {
		return result{}, err
	}
	r, err := c.raceClient(b, client, e.ids)
	return r, errors.Join(err, client.Close())
}

func (c pythonGets) raceClient(b *bench, client *coprocess, ids []int64) (result, error) {
	if _, err := client.ask("ready"); err != nil {
		return result{}, err
	}
	unit, calls, keys := "batch", 40, 500
	if c.way == "get" {
		unit, calls, keys = "get", 4000, 1
	}
	batches := make([][]int64, max(1, int(float64(calls)*min(1, b.scale))))
	pick := uniform(ids)
	return withoutAllocations(b.race(trial{
		unit: unit,
		ops:  len(batches),
		draw: func(r *rand.Rand) {
			for i := range batches {
				batches[i] = make([]int64, keys)
				for j := range keys {
					batches[i][j] = pick(r)
				}
			}
		},
		contenders: []contender{
			selfTimed("cistern", client, func() string { return jsonCommand("cistern", batches) }),
			selfTimed("redis", client, func() string { return jsonCommand("redis", batches) }),
		},
	}))
}
