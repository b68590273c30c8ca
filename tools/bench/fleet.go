package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
)

// fleet is servers of one table, each a process of its own.
type fleet []*servers.Cistern

func startFleet(b *bench, n int, table string, env []string) (fleet, error) {
	program, err := b.commandLine()
	if err != nil {
		return nil, err
	}
	var f fleet
	for range n {
		s, err := servers.StartCistern(b.ctx, program, env, "t="+table)
		if err != nil {
			f.stop()
			return nil, err
		}
		f = append(f, s)
	}
	return f, nil
}

func (f fleet) stop() {
	for _, s := range f {
		s.Stop()
	}
}

// open returns a client that keeps no rows.
func (f fleet) open(ctx context.Context) (*reader.Table, error) {
	var options cistern.Options
	for _, s := range f {
		options.Servers = append(options.Servers, s.URL)
	}
	return cistern.Open(ctx, f[0].URL+"/tables/t", &options)
}

func (f fleet) storeRequests() (requests int64, _ error) {
	for _, s := range f {
		reply, err := http.Get(s.URL + "/tables/t")
		if err != nil {
			return 0, err
		}
		var described struct {
			Stats struct {
				Tiers map[string]struct{ Requests int64 }
			}
		}
		if err := errors.Join(json.NewDecoder(reply.Body).Decode(&described), reply.Body.Close()); err != nil {
			return 0, err
		}
		requests += described.Stats.Tiers["store"].Requests
	}
	return requests, nil
}
