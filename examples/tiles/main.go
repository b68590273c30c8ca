// Tiles streams GPS activities from Kafka into a table of map tiles, then finds those that travelled together.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/cistern/cistern/sdk/go/cistern"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tiles:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	var uploads []activity
	if o.file.path != "" {
		if uploads, err = o.file.activities(ctx, o.zone); err != nil {
			return err
		}
	} else if o.pipeline.kafka == "" && o.pipeline.table == "" { // made-up data stays out of anything real
		uploads = madeUp()
	}
	search, err := o.search(uploads)
	if err != nil {
		return err
	}
	queries, err := search.queries()
	if err != nil {
		return err
	}

	if o.pipeline.table == "" {
		if o.pipeline.table, err = os.MkdirTemp("", "cistern-tiles-"); err != nil {
			return err
		}
		defer os.RemoveAll(o.pipeline.table)
	}
	if len(uploads) > 0 || o.pipeline.kafka != "" {
		reportUploads(out, uploads, o.pipeline.topic)
		if err := o.pipeline.ingest(ctx, uploads); err != nil {
			return err
		}
	}

	table, err := cistern.Open(ctx, o.pipeline.table, nil)
	if err != nil {
		return err
	}
	defer table.Close()
	start := time.Now()
	found, err := find(ctx, table, queries)
	if err != nil {
		return err
	}
	reportSearch(out, search, len(queries), found, time.Since(start), o.zone)
	reportGroups(out, found, groupsOf(found.visits, o.share), o.zone)
	return nil
}
