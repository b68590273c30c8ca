package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/schema"
)

func newGet(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get TABLE KEY... | --keys FILE",
		Short: "Print rows by key",
		Long: `Print the row with a key: one argument for each key column, after -- if one starts with a dash.
With --keys, print the rows that exist, in the order asked. Any absent key makes the exit code 1.

Rows print as a table on a terminal, and otherwise as JSON Lines.`,
		Example: `  cistern get roads 42
  cistern get trips 4716 '2026-01-26 15:57:02' --columns latitude,longitude
  printf '[42]\n[7]\n' | cistern get roads --keys - --format csv`,
		Args:              takes(1, -1),
		ValidArgsFunction: completeTable,
	}
	file := addKeysFlag(cmd)
	flags, spelling := addRowFlags(cmd), addKeySpelling(cmd)
	addVersionFlag(cmd)
	addRedisFlag(cmd, "read S3 through")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withCachedTable(cmd, args[0], func(ctx context.Context, t *table) error {
			return get(ctx, c, t, keySource{columns: t.key, batch: keysPerBatch(t.info.Commit), args: args[1:], file: *file, spelling: *spelling}, flags)
		})
	}
	return cmd
}

// keysPerBatch is as many keys as will fetch about batchBytes of rows, which are all held until they are printed.
func keysPerBatch(commit schema.Commit) int {
	rowBytes := commit.Bytes/max(commit.Rows, 1) + 1
	return int(min(max(batchBytes/rowBytes, leastBatch), mostBatch))
}

func addKeysFlag(cmd *cobra.Command) *string {
	file := cmd.Flags().String("keys", "", "read keys from `FILE`, a JSON array to a line; - is standard input")
	completeFlag(cmd, "keys", completeFiles)
	return file
}

func get(ctx context.Context, c *console, t *table, keys keySource, flags *rowFlags) error {
	var asked, absent int64
	var firstAbsent string
	err := flags.print(ctx, c, t, 0, func(ctx context.Context, rows *anyRows, emit func([]any) error) error {
		for batch, err := range keys.batches(ctx, c.stdin) {
			if err != nil {
				return err
			}
			values, found, err := rows.GetMany(ctx, batch)
			if err != nil {
				return aboutTable(t.name, err)
			}
			for i, key := range batch {
				if asked++; found[i] {
					if err := emit(values[i]); err != nil {
						return err
					}
				} else if absent++; absent == 1 {
					firstAbsent = describeKey(key, t.key)
				}
			}
		}
		if absent > 0 && keys.file == "" { // with nothing to print, leave any old --output alone
			return &failure{error: fmt.Errorf("key not found: %s", firstAbsent), code: exitNegative}
		}
		return nil
	})
	if err != nil || absent == 0 {
		return err
	}
	return &failure{error: fmt.Errorf("%d of %s not found, starting with %s", absent, count(asked, "key"), firstAbsent), code: exitNegative}
}
