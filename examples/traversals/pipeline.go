package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/examples/internal/spark"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/sdk/go/cistern"
)

const appendedMonths = 2

// step is one write, as jobs.py takes it.
type step struct {
	Job    string    `json:"job"`
	Table  string    `json:"table"`
	Map    string    `json:"map_id"`
	Source string    `json:"source"`
	Start  time.Time `json:"start,omitzero"`
	End    time.Time `json:"end,omitzero"`
}

// plan backfills all but the last months, appends those one by one, and rebuilds on the new map.
func (in *inputs) plan(table string) []step {
	load := func(job string, first, last time.Time) step {
		return step{job, table, in.oldMap.id, in.source, first, startOfMonth(last, 1)}
	}
	backfilled := max(1, len(in.months)-appendedMonths)
	steps := []step{load("backfill", in.months[0], in.months[backfilled-1])}
	for _, month := range in.months[backfilled:] {
		steps = append(steps, load("append", month, month))
	}
	return append(steps, step{Job: "rebuild", Table: table, Map: in.newMap.id, Source: in.successors})
}

func (s step) run(jobs *spark.Process) error {
	line, err := json.Marshal(s)
	if err == nil {
		_, err = jobs.Ask(string(line))
	}
	return err
}

func (s step) String() string {
	if s.Start.IsZero() {
		return s.Job
	}
	return s.Job + " to " + s.End.Add(-1).Format("Jan 2006")
}

// vacant returns a place's name as both Spark and Go take it, unless it has a table.
func vacant(ctx context.Context, place string) (string, error) {
	st, err := cistern.Store(ctx, place)
	if err != nil {
		return "", err
	}
	if _, err := admin.History(ctx, st); err == nil {
		return "", fmt.Errorf("%s already has a table, and a backfill replaces none: choose another place", place)
	} else if !errors.Is(err, reader.ErrNoTable) {
		return "", err
	}
	if bucketAndPrefix, is := strings.CutPrefix(place, "s3://"); is {
		return "s3a://" + bucketAndPrefix, nil
	} else if strings.Contains(place, "://") {
		return place, nil
	}
	return filepath.Abs(place)
}

func startJobs(ctx context.Context, place string, jars []string) (*spark.Process, error) {
	job := spark.Job{Script: "examples/traversals/jobs.py", Jars: jars}
	if strings.HasPrefix(place, "s3a://") {
		// Spark must write where Go reads, and S3A does not look for an endpoint where the AWS tools do.
		aws, err := config.LoadDefaultConfig(ctx)
		if err != nil {
			return nil, err
		}
		if endpoint := s3.NewFromConfig(aws).Options().BaseEndpoint; endpoint != nil {
			job.Settings = map[string]string{"spark.hadoop.fs.s3a.endpoint": *endpoint, "spark.hadoop.fs.s3a.path.style.access": "true"}
		}
	}
	return spark.Start(ctx, job)
}
