// Command routing finds routes by A* in a road graph on S3, while new maps are published.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/internal/command"
	"github.com/cistern/cistern/examples/internal/output"
	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/examples/routing/router"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
)

func main() { command.Main("routing", run) }

func run(ctx context.Context, args []string, report io.Writer) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	j := journey{report: report}
	var network roads.Network
	if !s.roads.Given() {
		network = roads.Grid(s.size, 1)
		j.from = network.Nodes[int64(s.size/3*(s.size+1))]
		j.to = network.Nodes[int64(s.size*2/3*s.size+s.size/2)]
	} else if network, err = s.roads.Load(ctx); err != nil {
		return err
	}
	if s.from != nil {
		j.from, j.to = *s.from, *s.to
	}
	edges, err := router.Edges(network)
	if err != nil {
		return err
	}
	export := output.GeoJSON(s.out)
	if err := export.Check(); err != nil {
		return err
	}

	if s.table == "" {
		var stop func()
		j.table, stop = simulateS3()
		defer stop()
		fmt.Fprintf(report, "S3 is simulated, at %v a request.\n", simulatedDelay)
	} else if j.table, err = openOwn(ctx, s.table, len(edges)); err != nil {
		return err
	}
	commit, err := router.Publish(ctx, j.table, edges)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "Published %d edges, %.1f MB, as version %d.\n\n", commit.Rows, float64(commit.Bytes)/1e6, commit.Version)

	route, err := j.coldAndWarm(ctx)
	if err != nil {
		return err
	}
	if err := writeRoute(export, route); err != nil {
		return err
	}
	fmt.Fprintf(report, "\nThe route takes %s, and is in %s.\n\n", describe(route), s.out)
	return j.underNewMaps(ctx, edges)
}

// openOwn refuses a table that a map of so many edges should not replace.
func openOwn(ctx context.Context, url string, edges int) (store.Store, error) {
	table, err := cistern.Store(ctx, url)
	if err != nil {
		return nil, err
	}
	switch history, err := admin.History(ctx, table); {
	case errors.Is(err, reader.ErrNoTable):
	case err != nil:
		return nil, err
	case history[0].Metadata[router.PaceKey] == "":
		return nil, fmt.Errorf("%s has a table that this example did not make: choose another place", url)
	case history[0].Rows > 2*int64(edges): // the commit would need Force
		return nil, fmt.Errorf("%s has a map of %d edges, over twice as many as this one: choose another place", url, history[0].Rows)
	}
	return table, nil
}
