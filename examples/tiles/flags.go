package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/cistern/cistern/examples/internal/input"
)

type settings struct {
	file     pointsFile
	pipeline pipeline
	area     *area
	from, to string
	share    float64
	zone     *time.Location
}

func parseFlags(args []string) (settings, error) {
	var o settings
	flags := input.NewFlags("tiles")
	flags.File(&o.file.File, "file", "a `file` of GPS points to upload, as CSV, Parquet or JSON (default: made-up ones, unless --kafka or --table is given)")
	flags.StringVar(&o.file.id, "id", "trip_id", "the file's `column` that names a point's activity")
	flags.StringVar(&o.file.time, "time", "timestamp", "the file's `column` of times")
	flags.StringVar(&o.file.lon, "lon", "longitude", "the file's `column` of longitudes")
	flags.StringVar(&o.file.lat, "lat", "latitude", "the file's `column` of latitudes")
	flags.Zone(&o.zone, "times that name none, and of the report")

	flags.StringVar(&o.pipeline.kafka, "kafka", "", "`brokers` of your own, as HOST:PORT,HOST:PORT (default: a throwaway one)")
	flags.StringVar(&o.pipeline.topic, "topic", "activities", "the `topic` of uploads")
	flags.StringVar(&o.pipeline.table, "table", "", "a directory or s3:// `URL` for the table; with no --file or --kafka, it is only searched (default: a temporary one)")
	flags.Jars(&o.pipeline.jars)

	flags.Func("area", "where to search, as `WEST,SOUTH,EAST,NORTH` in degrees (default: round the uploads)", func(s string) error {
		box, err := input.Area(s)
		o.area = &area{box.Left(), box.Bottom(), box.Right(), box.Top()}
		return cmp.Or(err, checkOnMap(box.Left(), box.Bottom()), checkOnMap(box.Right(), box.Top()))
	})
	flags.StringVar(&o.from, "from", "", "the `time` to search from, as 2026-01-26 or 2026-01-26T16:00 (default: the uploads' start)")
	flags.StringVar(&o.to, "to", "", "the `time` to search until, which is left out (default: the uploads' end)")
	flags.Float64Var(&o.share, "share", 0.5, "how much of its way an activity must share with another, from 0 to 1")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if !(o.share >= 0 && o.share <= 1) {
		return o, fmt.Errorf("--share is %v, and must be from 0 to 1", o.share)
	}
	return o, nil
}

// search takes from the uploads what the flags leave open.
func (o settings) search(uploads []activity) (s search, err error) {
	if len(uploads) > 0 {
		s = extent(uploads)
	} else if o.area == nil || o.from == "" || o.to == "" {
		return s, errors.New("with no --file, give --area, --from and --to")
	}
	if o.area != nil {
		s.area = *o.area
	}
	if o.from != "" {
		if s.from, err = input.Time(o.from, o.zone); err != nil {
			return s, fmt.Errorf("--from: %w", err)
		}
	}
	if o.to != "" {
		if s.to, err = input.Time(o.to, o.zone); err != nil {
			return s, fmt.Errorf("--to: %w", err)
		}
	}
	return s, nil
}
