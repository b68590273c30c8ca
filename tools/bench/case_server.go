package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"

	"github.com/redis/rueidis"
	"golang.org/x/sync/errgroup"

	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

const loadConnections = 16

// serverGet races GETs of a row as JSON against a handler that does nothing. Both are in this process.
func serverGet(b *bench) (_ result, err error) {
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	s, err := server.New(b.ctx, server.Config{Tables: []server.TableConfig{{Name: "t", Store: store.Dir(data.path("cistern"))}}})
	if err != nil {
		return result{}, err
	}
	defer s.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return result{}, err
	}
	var serving errgroup.Group
	ctx, stop := context.WithCancel(b.ctx)
	serving.Go(func() error { return s.Serve(ctx, listener, server.Listening{}) })
	defer func() {
		stop()
		err = errors.Join(err, serving.Wait())
	}()
	empty := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer empty.Close()
	if err := errors.Join(s.WaitReady(b.ctx), checkServedRows(b, data, listener.Addr().String())); err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound / 4))
	return b.race(w.trial(uniform(data.keys), appendInt,
		httpLoad("cistern", listener.Addr().String(), w), httpLoad("empty", empty.Listener.Addr().String(), w)))
}

// checkServedRows asks for a row of each block, which also warms the server. The race has no time to decode replies.
func checkServedRows(b *bench, data *keyed[int64], address string) error {
	l, err := dialLoader(address)
	if err != nil {
		return err
	}
	defer l.Close()
	direct := viewAll[int64](b, data.table, (*blobValue).digest)
	for keys := range slices.Chunk(data.keys, 128) {
		body, err := l.get(keys[0])
		if err != nil {
			return err
		}
		var row blobValue
		if err := json.Unmarshal(body, &row); err != nil {
			return err
		}
		want, err := direct(keys[:1])
		if err != nil {
			return err
		}
		if row.digest() != want {
			return fmt.Errorf("the server's row for %d is %s", keys[0], body)
		}
	}
	return nil
}

func httpLoad(name, address string, w *work[int64]) contender {
	return contender{name: name, unchecked: true, run: func() (uint64, error) {
		var group errgroup.Group
		for keys := range slices.Chunk(w.keys, len(w.keys)/loadConnections+1) {
			group.Go(func() error {
				l, err := dialLoader(address)
				if err != nil {
					return err
				}
				defer l.Close()
				for i := 0; i < len(keys) && err == nil; i++ {
					_, err = l.get(keys[i])
				}
				return err
			})
		}
		return 0, group.Wait()
	}}
}

// serverBatch has one caller, and a server and a Redis that each hold every row.
func serverBatch(b *bench) (result, error) {
	const batchKeys = 1000
	data, err := loadInts(b)
	if err != nil {
		return result{}, err
	}
	redis, err := redisWithRows(b, blobs(data.keys, appendInt))
	if err != nil {
		return result{}, err
	}
	defer redis.stop()
	f, err := startFleet(b, 1, data.path("cistern"), nil)
	if err != nil {
		return result{}, err
	}
	defer f.stop()
	table, err := f.open(b.ctx)
	if err != nil {
		return result{}, err
	}
	defer table.Close()
	get := getBatches(b, table, batchKeys)
	if _, err := get(data.keys); err != nil {
		return result{}, err
	}
	w := newWork[int64](b.scaled(getsPerRound))
	names := make([]string, 0, batchKeys)
	ours := contender{name: "cistern", run: func() (uint64, error) { return get(w.keys) }}
	return b.race(w.trial(uniform(data.keys), appendInt, ours, contender{name: "redis", run: func() (digest uint64, _ error) {
		for keys := range slices.Chunk(w.encoded, batchKeys) {
			names = names[:0]
			for _, key := range keys {
				names = append(names, rueidis.BinaryString(key))
			}
			values, err := redis.Do(b.ctx, redis.B().Mget().Key(names...).Build()).AsStrSlice()
			if err != nil {
				return 0, err
			}
			for _, value := range values {
				digest = mix(digest, ends(value))
			}
		}
		return digest, nil
	}}))
}

// serverShare counts the S3 requests of three servers, and of one, for the same reads by several clients.
func serverShare(b *bench) (result, error) {
	data, err := loadRemoteInts(b)
	if err != nil {
		return result{}, err
	}
	keys := make([]int64, b.scaled(10_000))
	r := result{unit: "requests"}
	for i := range keys {
		keys[i] = data.keys[rand.IntN(len(data.keys))]
	}
	for _, s := range []struct {
		name    string
		servers int
	}{{"cistern", 3}, {"one", 1}} {
		requests, err := countRequests(b, data, s.servers, keys)
		if err != nil {
			return r, err
		}
		r.series = append(r.series, series{name: s.name, samples: []float64{float64(requests)}})
	}
	return r, nil
}

// countRequests goes on, if there are several servers, to kill one under load. No read may fail.
func countRequests(b *bench, data *keyed[int64], n int, keys []int64) (int64, error) {
	const clients, batchKeys = 4, 10
	f, err := startFleet(b, n, "s3://"+bucket, data.remote.minio.Env())
	if err != nil {
		return 0, err
	}
	defer f.stop()
	direct := viewAll[int64](b, data.table, (*blobValue).digest)
	readAll := func(afterBatch func()) error {
		var group errgroup.Group
		for range clients {
			group.Go(func() error {
				table, err := f.open(b.ctx)
				if err != nil {
					return err
				}
				defer table.Close()
				get := getBatches(b, table, batchKeys)
				for batch := range slices.Chunk(keys, batchKeys) {
					got, err := get(batch)
					want, directErr := direct(batch)
					if err != nil || directErr != nil || got != want {
						return errors.Join(err, directErr, fmt.Errorf("the servers' rows for %d are wrong", batch))
					}
					afterBatch()
				}
				return nil
			})
		}
		return group.Wait()
	}
	if err := readAll(func() {}); err != nil {
		return 0, err
	}
	requests, err := f.storeRequests()
	if err != nil || n == 1 {
		return requests, err
	}
	var batches atomic.Int64
	return requests, readAll(func() {
		if batches.Add(1) == int64(len(keys)/batchKeys) {
			f[0].Stop()
		}
	})
}
