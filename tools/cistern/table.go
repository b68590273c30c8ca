package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/remote"
	untyped "github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func isDirectory(st store.Store) bool {
	_, ok := st.(store.Dir)
	return ok
}

// table is one version of a table, which stays the same however long a verb takes.
type table struct {
	*reader.Snapshot
	name  string
	store store.Store
	info  schema.Info
	key   []schema.Column
}

// withTable lends the table that a verb's first argument names, at its --version if it has one.
func withTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	st, err := sdk.Store(cmd.Context(), name)
	if err != nil {
		return err
	}
	_, err = withTableIn(cmd, name, st, reader.Options{}, use)
	return err
}

// withReadOnlyTable is withTable for a verb that does not use the store, and so can read from a server.
func withReadOnlyTable(cmd *cobra.Command, name string, use func(context.Context, *table) error) error {
	st, err := storeOrServer(cmd.Context(), name)
	if err == nil {
		_, err = withTableIn(cmd, name, st, reader.Options{}, use)
	}
	return err
}

func storeOrServer(ctx context.Context, name string) (store.Store, error) {
	if remote.IsURL(name) {
		return remote.New(name, nil, os.Getenv(readTokenVariable), nil)
	}
	return sdk.Store(ctx, name)
}

// withTableIn is withTable for a verb that chooses the tiers. It returns the counters of the closed table.
func withTableIn(cmd *cobra.Command, name string, st store.Store, options reader.Options, use func(context.Context, *table) error) (stats reader.Stats, err error) {
	if options.Version, err = chosenVersion(cmd); err != nil {
		return stats, err
	}
	options.Poll = -1
	handle, err := reader.Open(cmd.Context(), st, &options)
	if err != nil {
		return stats, aboutTable(name, err)
	}
	defer func() {
		closeQuietly(handle)
		stats = handle.Stats()
	}()
	snapshot, err := handle.Snapshot()
	if err != nil {
		return stats, err
	}
	defer closeQuietly(snapshot)
	t := &table{Snapshot: snapshot, name: name, store: st, info: snapshot.Info(), key: (*untyped.Snapshot)(snapshot).Version().Schema.Key}
	return stats, use(cmd.Context(), t)
}

// closeQuietly closes what holds nothing that could be lost.
func closeQuietly(c io.Closer) { _ = c.Close() }
