package main

import (
	"cmp"
	"errors"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/internal/input"
	"github.com/cistern/cistern/examples/roads"
)

type settings struct {
	roads      roads.Files
	from, to   *orb.Point
	table, out string
	size       int
}

func parseFlags(args []string) (s settings, _ error) {
	flags := input.NewFlags("routing")
	s.roads.Define(flags)
	flags.Func("from", "where to start, as `LON,LAT`", pointFlag(&s.from))
	flags.Func("to", "where to go, as `LON,LAT`", pointFlag(&s.to))
	flags.StringVar(&s.table, "table", "", "the `URL` under which to keep the tables nodes and edges, such as s3://maps/roads (default: a simulated S3)")
	flags.StringVar(&s.out, "out", "route.geojson", "the `file` to write the route to")
	flags.IntVar(&s.size, "size", 200, "the made-up town's width in crossings")
	if err := cmp.Or(flags.Parse(args), s.roads.Check()); err != nil {
		return s, err
	}
	switch {
	case (s.from == nil) != (s.to == nil), s.roads.Given() && s.from == nil:
		return s, errors.New("give both --from and --to, as LON,LAT")
	case s.size < 2 || s.size > 500: // the simulated S3 holds five versions in memory
		return s, errors.New("--size must be from 2 to 500")
	}
	return s, nil
}

func pointFlag(point **orb.Point) func(string) error {
	return func(text string) error {
		p, err := input.Point(text)
		*point = &p
		return err
	}
}
