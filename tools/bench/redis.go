package main

import (
	"slices"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// redisWithRows starts a Redis that has one row a key.
func redisWithRows(b *bench, keys []int64) (_ rueidis.Client, stop func(), _ error) {
	if err := needProgram("redis-server"); err != nil {
		return nil, nil, err
	}
	server, err := servers.StartRedis(b.ctx, "")
	if err != nil {
		return nil, nil, err
	}
	// A lone caller is fastest with no pipeline between it and the socket.
	redis, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{server.Addr}, DisableCache: true, DisableAutoPipelining: true})
	if err != nil {
		server.Stop()
		return nil, nil, err
	}
	stop = func() {
		redis.Close()
		server.Stop()
	}
	if err := fillRedis(b, redis, keys); err != nil {
		stop()
		return nil, nil, err
	}
	return redis, stop, nil
}

func fillRedis(b *bench, redis rueidis.Client, keys []int64) error {
	const perCommand = 1000
	var pairs []string
	d := blobs(keys, appendInt)
	left := len(keys)
	for key, value := range d.pairs {
		pairs = append(pairs, string(key), string(value))
		left--
		if left%perCommand == 0 {
			if err := redis.Do(b.ctx, redis.B().Arbitrary("MSET").Args(slices.Clone(pairs)...).Build()).Error(); err != nil {
				return err
			}
			pairs = pairs[:0]
		}
	}
	return nil
}
