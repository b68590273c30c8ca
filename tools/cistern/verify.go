package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// verdict is what verify prints as JSON. A table too damaged to open has no commit.
type verdict struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	*schema.Commit
}

func newVerify(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Read every byte of a version and check it",
		Long: `Check every checksum and value of a version, each row's order and partition, and that the indexes
and filters lead to every row. Damage makes the exit code 1.`,
		Example: `  cistern verify roads
  cistern verify roads --version 1 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	asJSON := addJSONFlag(cmd)
	addVersionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var v verdict
		err := withTable(cmd, args[0], func(ctx context.Context, t *table) error {
			v.Commit = &t.info.Commit
			return verify(ctx, c, t)
		})
		v.OK = err == nil
		if errors.Is(err, reader.ErrCorrupt) {
			v.Error = err.Error()
			err = &failure{error: fmt.Errorf("verification failed: %w", err), code: exitNegative}
		} else if err != nil {
			return err
		}
		if *asJSON {
			return cmp.Or(err, c.printJSON(v))
		}
		if v.OK {
			c.printf("Verified %s of %s: %s.", versionName(*v.Commit), args[0], contents(*v.Commit))
		}
		return err
	}
	return cmd
}

func verify(ctx context.Context, c *console, t *table) error {
	defer c.progress.clear()
	// Indexes are read twice, so the count ends a little past the total.
	metered := &meteredStore{Store: t.store, report: func(read int64) {
		c.progress.bytes("verifying", min(read, t.info.Bytes), t.info.Bytes)
	}}
	return aboutTable(t.name, admin.Verify(ctx, metered, t.info.Name()))
}

// meteredStore reports how many bytes have been read from it.
type meteredStore struct {
	store.Store
	read   atomic.Int64
	report func(read int64)
}

func (m *meteredStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	err := m.Store.ReadAt(ctx, name, p, off)
	m.report(m.read.Add(int64(len(p))))
	return err
}
