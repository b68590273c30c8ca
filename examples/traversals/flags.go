package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/paulmach/orb"

	"github.com/cistern/cistern/examples/internal/input"
	"github.com/cistern/cistern/examples/roads"
)

var everywhere = orb.Bound{Min: orb.Point{-180, -90}, Max: orb.Point{180, 90}}

type settings struct {
	roads      roads.Files
	traversals input.File
	activities int
	table, out string
	jars       []string
	zone       *time.Location
	question   question
}

func parseFlags(args []string) (s settings, err error) {
	s.question.area = everywhere
	flags := input.NewFlags("traversals")
	s.roads.Define(flags)
	flags.File(&s.traversals, "traversals", "a `file` of traversals of those links (default: made-up ones)")
	flags.IntVar(&s.activities, "activities", 10_000, "how many activities to make up")
	flags.StringVar(&s.table, "table", "", "a directory or s3:// `URL` to leave the table in (default: a temporary one)")
	flags.Jars(&s.jars)
	flags.StringVar(&s.out, "out", "trips", "the `directory` to export to")
	flags.Zone(&s.zone, "dates, months and times that have none")
	from := flags.String("from", "", "the window's start, which is included: a `date` or a time")
	to := flags.String("to", "", "its end, which is not: a `date` or a time (default: after the last month)")
	flags.Func("area", "count the edges that meet `WEST,SOUTH,EAST,NORTH`, in degrees (default: all)", func(text string) (err error) {
		s.question.area, err = input.Area(text)
		return err
	})
	if err := cmp.Or(flags.Parse(args), s.roads.Check()); err != nil {
		return s, err
	}
	switch {
	case s.traversals.Path != "" && !s.roads.Given():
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
