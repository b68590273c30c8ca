package main

import (
	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// redisServer is a running Redis, and a client of it.
type redisServer struct {
	rueidis.Client
	server *servers.Redis
}

func startRedis(b *bench) (*redisServer, error) {
	if err := needProgram("redis-server"); err != nil {
		return nil, err
	}
	server, err := servers.StartRedis(b.ctx, "")
	if err != nil {
		return nil, err
	}
	client, err := newRedisClient(server.Addr)
	if err != nil {
		server.Stop()
		return nil, err
	}
	return &redisServer{client, server}, nil
}

func newRedisClient(address string) (rueidis.Client, error) {
	// A lone caller is fastest with no pipeline between it and the socket.
	return rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}, DisableCache: true, DisableAutoPipelining: true})
}

func (r *redisServer) stop() {
	r.Close()
	r.server.Stop()
}

// redisWithRows starts a Redis that has one row a key.
func redisWithRows(b *bench, d dataset[blob[int64]]) (*redisServer, error) {
	r, err := startRedis(b)
	if err != nil {
		return nil, err
	}
	if err := r.fill(b, d); err != nil {
		r.stop()
		return nil, err
	}
	return r, nil
}

func (r *redisServer) fill(b *bench, d dataset[blob[int64]]) error {
	const perCommand = 1000
	var pairs []string
	flush := func() error {
		command := r.B().Arbitrary("MSET").Args(pairs...).Build()
		pairs = nil
		return r.Do(b.ctx, command).Error()
	}
	for key, value := range d.pairs {
		if len(pairs) == 2*perCommand {
			if err := flush(); err != nil {
				return err
			}
		}
		pairs = append(pairs, string(key), string(value))
	}
	return flush()
}
