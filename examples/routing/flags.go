package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/internal/input"
)

type settings struct {
	links, nodes string
	from, to     *orb.Point
	table, out   string
	size         int
	fileFlags    []string
}

func parseFlags(args []string) (s settings, _ error) {
	flags := flag.NewFlagSet("routing", flag.ExitOnError)
	flags.StringVar(&s.links, "links", "", "a `file` of links (default: a made-up town)")
	flags.StringVar(&s.nodes, "nodes", "", "the `file` of their nodes")
	flags.Func("from", "where to start, as `LON,LAT`", pointFlag(&s.from))
	flags.Func("to", "where to go, as `LON,LAT`", pointFlag(&s.to))
	flags.StringVar(&s.table, "table", "", "the table's `URL`, such as s3://maps/roads (default: a simulated S3)")
	flags.StringVar(&s.out, "out", "route.geojson", "the `file` to write the route to")
	flags.IntVar(&s.size, "size", 200, "the made-up town's width in blocks")
	input.FileFlags(flags, &s.fileFlags)
	_ = flags.Parse(args) // it exits on an error
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("%q is not a flag: see --help", flags.Arg(0))
	case (s.links == "") != (s.nodes == ""):
		return s, errors.New("--links and --nodes go together")
	case (s.from == nil) != (s.to == nil), s.links != "" && s.from == nil:
		return s, errors.New("give both --from and --to, as LON,LAT")
	case s.size < 2 || s.size > 2000:
		return s, errors.New("--size must be from 2 to 2000")
	}
	return s, nil
}

func pointFlag(point **orb.Point) func(string) error {
	return func(text string) error {
		first, second, _ := strings.Cut(text, ",")
		lon, lonErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
		lat, latErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
		if lonErr != nil || latErr != nil || !(math.Abs(lon) <= 180 && math.Abs(lat) <= 90) {
			return errors.New("it must be a longitude and a latitude in degrees, such as -87.63,41.88")
		}
		*point = &orb.Point{lon, lat}
		return nil
	}
}
