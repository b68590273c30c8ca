package main

import (
	"errors"
	"math/rand/v2"

	"github.com/cistern/cistern/internal/testenv/servers"
)

const (
	pythonBatchKeys = 500
	pythonBatches   = 40 // in a round
)

// pythonBatch has one Python process get rows of features from a server, as "arrow" or "json", and from Redis.
func pythonBatch(format string) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		if err := errors.Join(needProgram("redis-server"), needPython(b, "hiredis", "numpy", "pyarrow", "redis")); err != nil {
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
		f, err := startFleet(b, 1, e.path("cistern"), nil)
		if err != nil {
			return result{}, err
		}
		defer f.stop()
		client, err := startPython(b, "batch_client.py", f[0].URL+"/tables/t/get", redis.Addr, e.path("rows.parquet"))
		if err != nil {
			return result{}, err
		}
		r, err := racePythonBatches(b, client, format, e.ids)
		return r, errors.Join(err, client.Close())
	}
}

func racePythonBatches(b *bench, client *coprocess, format string, ids []int64) (result, error) {
	if _, err := client.ask("ready"); err != nil {
		return result{}, err
	}
	batches := make([][pythonBatchKeys]int64, max(1, int(pythonBatches*min(1, b.scale))))
	pick := uniform(ids)
	return withoutAllocations(b.race(trial{
		unit: "batch",
		ops:  len(batches),
		draw: func(r *rand.Rand) {
			for i := range batches {
				for j := range batches[i] {
					batches[i][j] = pick(r)
				}
			}
		},
		contenders: []contender{
			selfTimed("cistern", client, func() string { return jsonCommand(format, batches) }),
			selfTimed("redis", client, func() string { return jsonCommand("redis", batches) }),
		},
	}))
}
