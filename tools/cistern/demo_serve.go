package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	mathrand "math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/cistern/cistern/internal/ctxwait"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// serveDemo serves two tables that it writes under dir, and reads them, until ctx ends.
func serveDemo(ctx context.Context, c *console, city grid, dir, listen string) error {
	address, err := resolve(listen, "")
	if err != nil {
		return err
	}
	if address.areExposed() {
		return errs.Invalid("the demo listens only on loopback, which %s is not", listen)
	}
	c.printf("Building a made-up city of %s, and its history...", count(city.junctions(), "junction"))
	keys := city.shuffledKeys()
	roads := store.Dir(filepath.Join(dir, "roads"))
	trips := store.Dir(filepath.Join(dir, "trips"))
	staged, err := writeRoadHistory(ctx, roads, city, keys)
	if err != nil {
		return err
	}
	if err := writeTripHistory(ctx, trips, city, keys); err != nil {
		return err
	}
	redis, stopRedis, err := simulateRedis()
	if err != nil {
		return err
	}
	defer stopRedis()
	config := server.Config{
		Tables:     []server.TableConfig{{Name: "roads", Store: distantStore{roads}}, {Name: "trips", Store: trips}},
		AdminToken: rand.Text(),
		// Far less than the table, so that every tier has work.
		Cache: reader.NewCache(max(staged.Bytes/4, 256<<10)), Redis: redis,
		Logger: slog.New(slog.NewTextHandler(c.stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	var drivers sync.WaitGroup
	defer drivers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return listenAndServe(ctx, config, address, server.Listening{Drain: time.Second}, func(_ *server.Server, urls serverURLs) {
		for range demoDrivers {
			drivers.Go(func() { drive(ctx, urls.http, city) })
		}
		c.printf("")
		c.printf("  Admin UI:    %s", urls.http)
		c.printf("  Admin token: %s", config.AdminToken)
		c.printf("  A row:       curl '%s/tables/roads/get?key=0&key=2'", urls.http)
		c.printf("")
		c.printf("roads is behind a simulated S3 and Redis, and has a staged write to publish. trips is mapped from a directory.")
		c.printf("Both have live traffic. Press Ctrl-C to stop, and to remove them.")
	})
}

// simulateRedis starts a stand-in for Redis in this process, on loopback and behind a password. Its entries
// expire soon, so that the store always has some work.
func simulateRedis() (_ *rediscache.Cache, stop func(), _ error) {
	standIn := miniredis.NewMiniRedis()
	password := rand.Text()
	standIn.RequireAuth(password)
	if err := standIn.Start(); err != nil {
		return nil, nil, err
	}
	cache, err := rediscache.Open("redis://:" + password + "@" + standIn.Addr() + "?timeout=1s&ttl=90s")
	if err != nil {
		standIn.Close()
		return nil, nil, err
	}
	ticking, stopClock := context.WithCancel(context.Background())
	go func() {
		for ctxwait.Sleep(ticking, time.Second) == nil {
			standIn.FastForward(time.Second) // its entries age only when told to
		}
	}()
	return cache, func() {
		stopClock()
		closeQuietly(cache)
		standIn.Close()
	}, nil
}

// distantStore makes a directory read as S3 does: by ranges, each after a wait of some tens of milliseconds.
type distantStore struct{ store.Store }

func (s distantStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	latency := 12*time.Millisecond + time.Duration(mathrand.ExpFloat64()*float64(10*time.Millisecond))
	if err := ctxwait.Sleep(ctx, latency); err != nil {
		return err
	}
	return s.Store.ReadAt(ctx, name, p, off)
}
