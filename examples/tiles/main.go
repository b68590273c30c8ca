// Command tiles streams GPS activities from Kafka into a table of map tiles, then finds those that travelled together.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cistern/cistern/examples/internal/command"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
)

func main() { command.Main("tiles", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	var uploads []activity
	if o.file.Path != "" {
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
		if err := checkTable(ctx, o.pipeline.table); err != nil {
			return err
		}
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

// checkTable refuses a table of something else, before any message is published.
func checkTable(ctx context.Context, url string) error {
	table, err := cistern.Open(ctx, url, nil)
	if errors.Is(err, reader.ErrNoTable) {
		return nil
	}
	if err != nil {
		return err
	}
	defer table.Close()
	if _, err := reader.Bind[reader.Key, tileRow](table); err != nil {
		return fmt.Errorf("%s is not a table of tiles, so choose another place: %w", url, err)
	}
	return nil
}
