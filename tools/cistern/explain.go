package main

import (
	"cmp"
	"context"
	"encoding/json"
	"path"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/selection"
)

func newExplain(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TABLE KEY... | --keys FILE",
		Short: "Show how keys are looked up",
		Long: `Look up keys, in the order asked, and print a line for each: whether it was found or has been
deleted, how many layers were searched, its partition, the bloom filter's verdict, the farthest tier
that it reached (mmap, memory, disk, shared or store), its reads of the table, its hits in a server's
cache directory and in Redis, their bytes, whether a cache had kept its row so that no block was
needed, and the layer and file that answered or, if none did, that were the last to be tried.
Later keys gain from what earlier ones read. An absent key is no error.`,
		Example: `  cistern explain roads 42
  printf '[42]\n[43]\n[-1]\n' | cistern explain roads --keys - --json`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	file, asJSON, spelling := addKeysFlag(cmd), addJSONFlag(cmd), addKeySpelling(cmd)
	addVersionFlag(cmd)
	addRedisFlag(cmd, "read S3 through")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withCachedTable(cmd, args[0], func(ctx context.Context, t *table) error {
			keys := keySource{columns: t.key, args: args[1:], file: *file, spelling: *spelling}
			if *asJSON {
				return explainAsJSON(ctx, c, t, keys)
			}
			return explainAsTable(ctx, c, t, keys)
		})
	}
	return cmd
}

func explainAsJSON(ctx context.Context, c *console, t *table, keys keySource) error {
	return explainEach(ctx, c, t, keys, func(key cell.Row, e reader.Explanation) error {
		values, err := keyAsJSON(selection.AppendValues(nil, key, t.key), t.key)
		if err != nil {
			return err
		}
		return c.printJSON(struct {
			Key json.RawMessage `json:"key"`
			reader.Explanation
		}{values, e})
	})
}

func explainAsTable(ctx context.Context, c *console, t *table, keys keySource) error {
	listing, err := c.newListing([]schema.Column{
		listed("key", schema.String), listed("found", schema.Bool), listed("deleted", schema.Bool),
		listed("layers", schema.Int64), listed("partition", schema.Int64),
		listed("filter", schema.String), listed("tier", schema.String), listed("requests", schema.Int64),
		listed("shared_hits", schema.Int64), listed("disk_hits", schema.Int64), listed("bytes", schema.Int64),
		listed("kept_row", schema.Bool), listed("layer", schema.String), listed("file", schema.String),
	})
	if err != nil {
		return err
	}
	err = explainEach(ctx, c, t, keys, func(key cell.Row, e reader.Explanation) error {
		return listing.add(
			describeKey(key, t.key), e.Found, e.Deleted, int64(e.Layers), int64(e.Partition), e.Filter, e.Tier,
			int64(e.Requests), int64(e.SharedHits), int64(e.DiskHits), e.Bytes, e.KeptRow,
			e.Layer, path.Base(cmp.Or(e.File, "none")),
		)
	})
	if err != nil {
		return listing.Abandon(err)
	}
	return listing.Close()
}

func explainEach(ctx context.Context, c *console, t *table, keys keySource, show func(cell.Row, reader.Explanation) error) error {
	for batch, err := range keys.batches(ctx, c.stdin) {
		if err != nil {
			return err
		}
		for _, cells := range batch {
			key := selection.AppendValues(nil, cells, t.key)
			explanation, err := t.Explain(ctx, key)
			if err != nil {
				return aboutTable(t.name, err)
			}
			if err := show(cells, explanation); err != nil {
				return err
			}
		}
	}
	return nil
}
