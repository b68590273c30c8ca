package main

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/internal/input"
)

var everywhere = orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}

type settings struct {
	links, nodes, traversals string
	fileFlags                []string
	activities               int
	table, out               string
	jars                     []string
	zone                     *time.Location
	question                 question
}

func parseFlags(args []string) (s settings, err error) {
	s.zone, s.question.area = time.UTC, everywhere
	flags := flag.NewFlagSet("traversals", flag.ExitOnError)
	flags.StringVar(&s.links, "links", "", "a `file` of links (default: a made-up town)")
	flags.StringVar(&s.nodes, "nodes", "", "the `file` of their nodes")
	flags.StringVar(&s.traversals, "traversals", "", "a `file` of traversals of those links (default: made-up ones)")
	input.FileFlags(flags, &s.fileFlags)
	flags.IntVar(&s.activities, "activities", 10_000, "how many activities to make up")
	flags.StringVar(&s.table, "table", "", "a directory or s3:// `URL` to leave the table in (default: a temporary one)")
	flags.Func("jar", "one more `jar` for Spark, which needs S3A's to write to S3", func(jar string) error {
		s.jars = append(s.jars, jar)
		return nil
	})
	flags.StringVar(&s.out, "out", "trips", "the `directory` to export to")
	flags.Func("zone", "the `zone` of dates, months and times that have none, such as America/Chicago (default UTC)", func(name string) (err error) {
		s.zone, err = time.LoadLocation(name)
		return err
	})
	from := flags.String("from", "", "the window's start, which is included: a `date` or a time")
	to := flags.String("to", "", "its end, which is not: a `date` or a time (default: after the last month)")
	flags.Func("area", "count the edges that meet `WEST,SOUTH,EAST,NORTH`, in degrees (default: all)", func(text string) (err error) {
		s.question.area, err = input.Area(text)
		return err
	})
	_ = flags.Parse(args) // it exits on an error

	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("%q is not a flag: see --help", flags.Arg(0))
	case (s.links == "") != (s.nodes == ""):
		return s, errors.New("--links and --nodes go together")
	case s.traversals != "" && s.links == "":
		return s, errors.New("--traversals needs the --links and --nodes of its map")
	case s.activities < 1:
		return s, errors.New("--activities must be at least 1")
	}
	if *from != "" {
		s.question.from, err = input.Time(*from, s.zone)
	}
	if *to != "" && err == nil {
		s.question.to, err = input.Time(*to, s.zone)
	}
	return s, err
}
