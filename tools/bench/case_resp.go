package main

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"
)

const (
	respBatchKeys   = 1000
	respConnections = 50
)

// respRead reads some keys through a client, and digests the replies.
type respRead func(b *bench, client rueidis.Client, keys []string) (digest uint64, _ error)

// respRace has one function read the same keys from a server's Redis port and from Redis.
func respRace(load func(*bench) (*twins, error), keysPerRound int, read respRead) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		w, err := load(b)
		if err != nil {
			return result{}, err
		}
		keys := make([]string, b.scaled(keysPerRound))
		return withoutAllocations(b.race(trial{unit: "key", ops: len(keys), draw: w.drawInto(keys), contenders: []contender{
			{name: "cistern", run: func() (uint64, error) { return read(b, w.client, keys) }},
			{name: "redis", run: func() (uint64, error) { return read(b, w.redis, keys) }},
		}}))
	}
}

// drawInto copies the keys, so that neither side's time includes the client's waits for memory.
func (w *twins) drawInto(keys []string) func(*rand.Rand) {
	pick := uniform(w.keys)
	return func(r *rand.Rand) {
		for i := range keys {
			keys[i] = strings.Clone(pick(r))
		}
	}
}

func readByMGET(b *bench, client rueidis.Client, all []string) (digest uint64, _ error) {
	for keys := range slices.Chunk(all, respBatchKeys) {
		values, err := client.Do(b.ctx, client.B().Mget().Key(keys...).Build()).AsStrSlice()
		if err != nil || slices.Contains(values, "") {
			return 0, errors.Join(err, errAbsent)
		}
		for _, value := range values {
			digest = mix(digest, ends(value))
		}
	}
	return digest, nil
}

// pipelineEach sends a command for each key, respBatchKeys at a time.
func pipelineEach(b *bench, client rueidis.Client, all []string, build func(key string) rueidis.Completed, use func(rueidis.RedisResult) error) error {
	commands := make(rueidis.Commands, 0, respBatchKeys)
	for keys := range slices.Chunk(all, respBatchKeys) {
		commands = commands[:0]
		for _, key := range keys {
			commands = append(commands, build(key))
		}
		for _, reply := range client.DoMulti(b.ctx, commands...) {
			if err := use(reply); err != nil {
				return err
			}
		}
	}
	return nil
}

func readByPipeline(b *bench, client rueidis.Client, keys []string) (digest uint64, err error) {
	get := func(key string) rueidis.Completed { return client.B().Get().Key(key).Build() }
	err = pipelineEach(b, client, keys, get, func(reply rueidis.RedisResult) error {
		value, err := reply.ToString()
		digest = mix(digest, ends(value))
		return err
	})
	return digest, err
}

func readByHGETALL(b *bench, client rueidis.Client, keys []string) (digest uint64, err error) {
	get := func(key string) rueidis.Completed { return client.B().Hgetall().Key(key).Build() }
	err = pipelineEach(b, client, keys, get, func(reply rueidis.RedisResult) error {
		fields, err := reply.AsStrMap()
		digest = mix(digest, uint64(len(fields))+ends(fields["id"])+ends(fields["F39"])+ends(fields["embedding"]))
		return err
	})
	return digest, err
}

// readSingly has each of respConnections wait for one reply before it asks for the next.
func readSingly(b *bench, client rueidis.Client, all []string) (digest uint64, _ error) {
	var group errgroup.Group
	var digests [respConnections]uint64
	for i := range digests {
		keys := all[i*len(all)/respConnections : (i+1)*len(all)/respConnections]
		group.Go(func() error {
			connection, release := client.Dedicate()
			defer release()
			for _, key := range keys {
				value, err := connection.Do(b.ctx, connection.B().Get().Key(key).Build()).ToString()
				if err != nil {
					return err
				}
				digests[i] = mix(digests[i], ends(value))
			}
			return nil
		})
	}
	err := group.Wait()
	for _, each := range digests {
		digest = mix(digest, each)
	}
	return digest, err
}

// respPython has one Python process send the same MGETs to both, through redis-py.
func respPython(b *bench) (result, error) {
	if err := needPython(b, "hiredis", "redis"); err != nil {
		return result{}, err
	}
	w, err := loadIntTwins(b)
	if err != nil {
		return result{}, err
	}
	client, err := startPython(b, "resp_client.py", w.cistern.RESPAddr, w.redis.server.Addr)
	if err != nil {
		return result{}, err
	}
	keys := make([]string, b.scaled(getsPerRound/2))
	through := func(name string) contender {
		return selfTimed(name, client, func() string { return jsonCommand(name, slices.Collect(slices.Chunk(keys, respBatchKeys))) })
	}
	r, err := withoutAllocations(b.race(trial{unit: "key", ops: len(keys), draw: w.drawInto(keys), contenders: []contender{through("cistern"), through("redis")}}))
	return r, errors.Join(err, client.Close())
}
