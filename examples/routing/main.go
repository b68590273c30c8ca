// Command routing finds routes by A* in a road graph on S3, while new maps are published.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/cistern/cistern/examples/internal/command"
	"github.com/cistern/cistern/examples/internal/output"
	"github.com/cistern/cistern/examples/roads"
	"github.com/cistern/cistern/examples/routing/router"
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
		j.tables, stop = simulateS3()
		defer stop()
		fmt.Fprintf(report, "S3 is simulated, at %v a request.\n", simulatedDelay)
	} else if j.tables, err = openTables(ctx, s.table, len(edges)); err != nil {
		return err
	}
	commit, err := router.Publish(ctx, j.tables, newEdition(), edges)
	if err != nil {
		return err
	}
	fmt.Fprintf(report, "Published %d edges, %.1f MB, and their nodes, as the edition %s.\n\n", commit.Rows, float64(commit.Bytes)/1e6, commit.Edition)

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
