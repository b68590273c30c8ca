package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/schema"
)

func newInfo(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info TABLE",
		Short: "Show a table's version, edition, size, key, columns, layers and streams",
		Example: `  cistern info roads
  cistern info roads --version 1 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	asJSON := addJSONFlag(cmd)
	addVersionFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withReadOnlyTable(cmd, args[0], func(_ context.Context, t *table) error {
			if *asJSON {
				return c.printJSON(t.info)
			}
			printInfo(c, &t.info)
			return nil
		})
	}
	return cmd
}

func printInfo(c *console, info *schema.Info) {
	if info.Version == 0 {
		c.printf("version        none: this write is staged")
	} else {
		c.printf("version        %d", info.Version)
	}
	c.printf("written        %s", info.Time.Format(time.RFC3339))
	c.printf("operation      %s", describeOperation(info.Commit))
	if info.Increment != nil {
		c.printf("incremental    %s", describeIncrement(info.Commit))
	}
	if info.Edition != "" {
		c.printf("edition        %s", info.Edition)
	}
	c.printf("write id       %s", info.WriteID)
	if info.Version > 0 {
		c.printf("oldest version %d", info.OldestVersion)
	}
	if info.Held {
		c.printf("held           yes: only a rollback can change the rows")
	}
	switch _, known := liveRows(info.Commit); {
	case len(info.Layers) > 1 && known:
		c.printf("size           %s; its layers store %s, counting any that newer ones replace or delete", contents(info.Commit), count(info.Rows, "row"))
	case len(info.Layers) > 1:
		c.printf("size           %s, counting any rows that newer layers replace or delete", contents(info.Commit))
	default:
		c.printf("size           %s, %s", count(info.Rows, "row"), size(info.Bytes))
	}
	c.printf("key            %s", strings.Join(info.Key, ", "))
	c.printf("partition key  %s", strings.Join(info.PartitionKey, ", "))
	for _, pair := range metadataPairs(info.Commit) {
		c.printf("metadata       %s", pair)
	}
	for _, stream := range slices.Sorted(maps.Keys(info.Streams)) {
		c.printf("stream         %s, at batch %d", stream, info.Streams[stream])
	}
	c.printf("columns")
	for _, line := range describeColumns(info.Columns) {
		c.printf("%s", line)
	}
	c.printf("layers, oldest first")
	for _, layer := range info.Layers {
		c.printf("  %s  %s, %s, %s in %s", layer.WriteID, count(layer.Rows, "row"), count(layer.Dead, "dead key"),
			size(layer.Bytes), count(layer.Files, "file"))
		c.printf("    %s, %s blocks, compression %s",
			count(layer.Partitions, layer.Partitioner.String()+" partition"), size(int64(layer.BlockSize)), layer.Compression)
	}
}
