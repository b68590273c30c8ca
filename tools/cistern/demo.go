package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

func newDemo(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Build and read a made-up road network, and print the timings",
		Long: `Make a road network, build a table of it in a temporary directory, read it in several ways, replace
it under running reads, check every answer, print what was measured, and remove the table.

With --serve, serve it instead, with the admin UI, a history to look through and live traffic, until
interrupted. That needs no other program: S3 and Redis are simulated.`,
		Args: takes(0, 0),
	}
	side := cmd.Flags().Int64("grid", 500, "lay out `N` by N junctions")
	serve := cmd.Flags().Bool("serve", false, "serve the demo's tables, with the admin UI and live traffic")
	listen := cmd.Flags().String("listen", defaultAddress, "with --serve, listen on the loopback `ADDRESS`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *side < 2 || *side > 3000 {
			return errs.Invalid("--grid is %d, but must be from 2 to 3000", *side)
		}
		if !*serve && cmd.Flag("listen").Changed {
			return errs.Invalid("--listen is for --serve")
		}
		return interruptibly(cmd.Context(), func(ctx context.Context) (err error) {
			dir, err := os.MkdirTemp("", "cistern-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			if *serve {
				return serveDemo(ctx, c, grid(*side), dir, *listen)
			}
			return runDemo(ctx, c, grid(*side), dir)
		})
	}
	return cmd
}

// demo is a table of roads, and what it should hold.
type demo struct {
	*console
	city  grid
	keys  []roadKey // of every road, shuffled
	store store.Store
	table *reader.Table
	roads *reader.Rows[roadKey, road]
}

func runDemo(ctx context.Context, c *console, city grid, dir string) error {
	d := &demo{console: c, city: city, keys: city.shuffledKeys(), store: store.Dir(dir)}
	c.printf("A made-up city: %s and %s, keyed by (from, to).", count(city.junctions(), "junction"), count(len(d.keys), "road"))
	c.printf("")
	if err := d.build(ctx); err != nil {
		return err
	}
	if err := d.open(ctx); err != nil {
		return err
	}
	defer closeQuietly(d.table)
	if err := d.read(ctx); err != nil {
		return err
	}
	if err := d.swap(ctx); err != nil {
		return err
	}
	c.printf("")
	c.printf("Every answer was right. Timed reads ran on one core, at random keys, with the files in memory.")
	c.printf("Try your own data:  cistern build FILE --to TABLE --key COLUMN")
	return nil
}

// write commits a version with a row for each road.
func (d *demo) write(ctx context.Context, row func(roadKey) road) (schema.Commit, error) {
	return writeEach(ctx, d.store, writer.Options{Key: roadKeyColumns}, d.keys, row)
}

// writeEach writes a row for each of some roads.
func writeEach[R any](ctx context.Context, st store.Store, options writer.Options, keys []roadKey, row func(roadKey) R) (none schema.Commit, _ error) {
	w, err := writer.New[R](ctx, st, options)
	if err != nil {
		return none, err
	}
	defer closeQuietly(w)
	for _, key := range keys {
		if err := w.Add(ctx, row(key)); err != nil {
			return none, err
		}
	}
	return w.Commit(ctx)
}

func (d *demo) build(ctx context.Context) error {
	began := time.Now()
	commit, err := d.write(ctx, d.city.road)
	if err != nil {
		return err
	}
	d.show("build", time.Since(began), "from shuffled rows: "+contents(commit))
	began = time.Now()
	if err := admin.Verify(ctx, d.store, ""); err != nil {
		return err
	}
	d.show("verify", time.Since(began), "every byte and row")
	return nil
}

func (d *demo) open(ctx context.Context) (err error) {
	began := time.Now()
	// With no polling, the swap happens where it is timed.
	if d.table, err = reader.Open(ctx, d.store, &reader.Options{Poll: -1}); err != nil {
		return err
	}
	if d.roads, err = reader.Bind[roadKey, road](d.table); err != nil {
		return errors.Join(err, d.table.Close())
	}
	d.show("open", time.Since(began), "three small reads, whatever the table's size")
	return nil
}

func (d *demo) show(step string, took time.Duration, detail string) {
	value, prefix := humanize.ComputeSI(took.Seconds())
	d.printf("  %-12s %6.1f %-2s  %s", step, value, prefix+"s", detail)
}
