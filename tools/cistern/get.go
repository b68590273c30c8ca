package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/batch"
	untyped "github.com/cistern/cistern/internal/table"
)

// getBytes is about how much of a get's rows are fetched together, and held until they are printed.
const getBytes = 8 << 20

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
	flags := addRowFlags(cmd)
	spelling := addKeySpelling(cmd)
	addVersionFlag(cmd)
	addRedisFlag(cmd, "read S3 through")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withCachedTable(cmd, args[0], func(ctx context.Context, t *table) error {
			return get(ctx, c, t, keySource{columns: t.key, args: args[1:], file: *file, spelling: *spelling}, flags)
		})
	}
	return cmd
}

func addKeysFlag(cmd *cobra.Command) *string {
	file := cmd.Flags().String("keys", "", "read keys from `FILE`, a JSON array to a line; - is standard input")
	completeFlag(cmd, "keys", completeFiles)
	return file
}

func get(ctx context.Context, c *console, t *table, keys keySource, flags *rowFlags) error {
	var asked, absent int64
	var firstAbsent string
	err := flags.print(ctx, c, t, 0, func(ctx context.Context, rows *batch.Vectors, emit func(*batch.Vectors) error) error {
		for some, err := range keys.batches(ctx, c.stdin) {
			if err != nil {
				return err
			}
			asked += int64(len(some))
			unanswered := some
			countAndEmit := func(rows *batch.Vectors) error {
				for i, isAbsent := range rows.Absent {
					if isAbsent && absent == 0 {
						firstAbsent = describeKey(unanswered[i], t.key)
					}
					if isAbsent {
						absent++
					}
				}
				unanswered = unanswered[rows.Len():]
				return emit(rows)
			}
			err = t.read(ctx, countAndEmit, func(call *untyped.Call, emit func(*batch.Vectors) error) error {
				return call.StreamKeys(ctx, some, rows, getBytes, emit)
			})
			if err != nil {
				return err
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
