package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

const (
	redisFlag     = "redis"
	redisVariable = "CISTERN_REDIS"
	// remoteCacheBytes also sets how many prefixes are fetched at once, and how far a scan reads ahead.
	remoteCacheBytes = 256 << 20
)

// addRedisFlag adds --redis. The variable is not the flag's default, since help would print it with its password.
func addRedisFlag(cmd *cobra.Command, purpose string) {
	cmd.Flags().String(redisFlag, "", purpose+" the Redis at `URL` (default $"+redisVariable+")")
}

// redisURL returns the Redis that a verb should use for a store, or "" for none.
func (c *console) redisURL(cmd *cobra.Command, st store.Store) string {
	if !isDirectory(st) {
		return chosenRedis(cmd)
	}
	if cmd.Flag(redisFlag).Value.String() != "" {
		c.notef("note: --redis is not used: a directory's files are read in place")
	}
	return ""
}

func chosenRedis(cmd *cobra.Command) string {
	if flag := cmd.Flag(redisFlag); flag.Changed {
		return flag.Value.String()
	}
	return os.Getenv(redisVariable)
}

// withCachedTable is withReadOnlyTable for a verb that reads rows. A Redis failure only prints a note.
func (c *console) withCachedTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	if remote.IsURL(name) {
		if cmd.Flag(redisFlag).Value.String() != "" {
			c.notef("note: --redis is not used: a server has its own caches")
		}
		return withReadOnlyTable(cmd, name, use)
	}
	st, err := sdk.Store(cmd.Context(), name)
	if err != nil {
		return err
	}
	var options reader.Options
	if !isDirectory(st) {
		options.Cache = reader.NewCache(remoteCacheBytes)
	}
	if url := c.redisURL(cmd, st); url != "" {
		redis, err := rediscache.Open(url)
		if err != nil {
			return err
		}
		defer closeQuietly(redis) // after the table, which waits for its writes
		options.Shared = redis
	}
	stats, err := withTableIn(cmd, name, st, options, use)
	if stats.Shared.Errors > 0 {
		c.notef("note: %s from Redis, which only slowed the read; the last: %v", count(stats.Shared.Errors, "error"), stats.Shared.LastError)
	}
	return err
}
