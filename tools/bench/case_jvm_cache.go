package main

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// javaCachedGet races a hit in a Java Table's cache against a GET from Redis through Lettuce, a key at a time.
func javaCachedGet(b *bench) (result, error) {
	keys := intKeys(b.scaled(1_000_000))
	return raceJavaCache(b, "get", blobs(keys, appendInt), keys, b.scaled(getsPerRound/10))
}

// javaCachedBatch races getManyAsync against MGET. Each turns 500 rows of features into arrays of floats.
func javaCachedBatch(b *bench) (result, error) {
	revisions := featureRows.firstRevisions(b)
	var keys []int64
	for _, rev := range revisions {
		keys = append(keys, rev.id)
	}
	return raceJavaCache(b, "batch", featureRows.dataset(revisions), keys, b.scaled(getsPerRound/2))
}

func raceJavaCache[R any](b *bench, way string, d dataset[R], keys []int64, keysPerRound int) (_ result, err error) {
	if err := needProgram("redis-server"); err != nil {
		return result{}, err
	}
	dir, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	table := filepath.Join(dir, "cistern")
	if _, err := d.write(b.ctx, table); err != nil {
		return result{}, err
	}
	redis, err := servers.StartRedis(b.ctx, "")
	if err != nil {
		return result{}, err
	}
	defer redis.Stop()
	java, err := startJavaClient(b, "CachedGets", filepath.Join(dir, "keys"), table, redis.Addr, way)
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, java.Close()) }()
	return java.race(b, newWork[int64](keysPerRound), keys, java.contender("cistern"), java.contender("redis"))
}
