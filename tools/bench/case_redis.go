package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
)

const keysPerCall = 500

// redisPair is a hot set in two servers: in one as a table's reads have left it, and in the other as one row a key.
type redisPair struct {
	ours, theirs *redisServer
	shared       *rediscache.Cache
	table        *reader.Table
	counted      *countingStore
}

func loadRedisPair(b *bench) (*hotSet, error) {
	if err := needProgram("redis-server"); err != nil {
		return nil, err
	}
	data, err := loadHotSet(b)
	if err != nil || data.redis != nil {
		return data, err
	}
	p := new(redisPair)
	if err := p.start(b, data); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	data.redis = p
	return data, nil
}

func (p *redisPair) start(b *bench, data *hotSet) (err error) {
	if p.theirs, err = redisWithRows(b, data.hotRows); err != nil {
		return err
	}
	if p.ours, err = startRedis(b); err != nil {
		return err
	}
	// A pause of the machine must not turn hits into requests to the store.
	if p.shared, err = rediscache.Open(p.ours.server.URL() + "?timeout=5s"); err != nil {
		return err
	}
	cache := reader.NewCache(int64(b.scaled(6 << 20)))
	if p.table, p.counted, err = data.openCounted(b, reader.Options{Cache: cache, Shared: p.shared}); err != nil {
		return err
	}
	return data.settle(getBatches(b, p.table, keysPerCall), p.counted)
}

func (p *redisPair) Close() (err error) {
	if p.table != nil {
		err = p.table.Close()
	}
	if p.shared != nil {
		err = errors.Join(err, p.shared.Close())
	}
	for _, redis := range []*redisServer{p.ours, p.theirs} {
		if redis != nil {
			redis.stop()
		}
	}
	return err
}

// raceRedis races GetMany against MGET. It also returns how many keys each was asked for.
func raceRedis(b *bench, data *hotSet) (_ result, keys int, _ error) {
	p := data.redis
	w := newWork[int64](max(keysPerCall, b.scaled(getsPerRound/4)))
	get := getBatches(b, p.table, keysPerCall)
	ours := contender{name: "cistern", run: func() (uint64, error) { return get(w.keys) }}
	mget := contender{name: "mget", run: func() (uint64, error) { return p.theirs.mget(b, w.encoded) }}
	r, err := b.race(w.trial(uniform(data.hot), appendInt, ours, mget))
	if requests := p.counted.reads.Load(); err == nil && requests > 0 {
		err = fmt.Errorf("the gets made %d requests to the store", requests)
	}
	return r, 2 * b.rounds * len(w.keys), err
}

func (r *redisServer) mget(b *bench, all [][]byte) (digest uint64, _ error) {
	names := make([]string, 0, keysPerCall)
	for keys := range slices.Chunk(all, keysPerCall) {
		names = names[:0]
		for _, key := range keys {
			names = append(names, rueidis.BinaryString(key))
		}
		replies, err := r.Do(b.ctx, r.B().Mget().Key(names...).Build()).ToArray()
		if err != nil {
			return 0, err
		}
		for i := range replies {
			value, err := replies[i].ToString()
			if err != nil {
				return 0, err
			}
			digest = mix(digest, ends(value))
		}
	}
	return digest, nil
}

// redisTime times scattered hot keys that are in Redis, and mostly not in memory.
func redisTime(b *bench) (result, error) {
	data, err := loadRedisPair(b)
	if err != nil {
		return result{}, err
	}
	r, _, err := raceRedis(b, data)
	return r, err
}

// redisBytes counts what each server sends for a key.
func redisBytes(b *bench) (result, error) {
	data, err := loadRedisPair(b)
	if err != nil {
		return result{}, err
	}
	const sent = "total_net_output_bytes"
	before, beforeErr := data.redis.info(b, sent)
	_, keys, raceErr := raceRedis(b, data)
	after, afterErr := data.redis.info(b, sent)
	return growthOfEach("bytes/key", before, after, keys), errors.Join(beforeErr, raceErr, afterErr)
}

// redisMemory counts what each server holds for a hot row.
func redisMemory(b *bench) (result, error) {
	data, err := loadRedisPair(b)
	if err != nil {
		return result{}, err
	}
	_, _, raceErr := raceRedis(b, data) // this shows that every hot row is there
	empty, emptyErr := data.redis.info(b, "used_memory_startup")
	full, fullErr := data.redis.info(b, "used_memory")
	return growthOfEach("bytes/row", empty, full, len(data.hot)), errors.Join(raceErr, emptyErr, fullErr)
}

func growthOfEach(unit string, before, after [2]float64, count int) result {
	r := result{unit: unit}
	for i, name := range []string{"cistern", "mget"} {
		r.series = append(r.series, series{name: name, samples: []float64{(after[i] - before[i]) / float64(count)}})
	}
	return r
}

// info returns a field of INFO from our server, and from theirs.
func (p *redisPair) info(b *bench, field string) (values [2]float64, _ error) {
	for i, redis := range []*redisServer{p.ours, p.theirs} {
		info, err := redis.Do(b.ctx, redis.B().Info().Section("memory", "stats").Build()).ToString()
		if err != nil {
			return values, err
		}
		_, rest, _ := strings.Cut(info, "\n"+field+":")
		text, _, _ := strings.Cut(rest, "\r")
		if values[i], err = strconv.ParseFloat(text, 64); err != nil {
			return values, fmt.Errorf("%s of INFO: %w", field, err)
		}
	}
	return values, nil
}
