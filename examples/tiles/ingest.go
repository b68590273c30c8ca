package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/cistern/cistern/examples/internal/spark"
)

// pipeline is the way from an upload to the table.
type pipeline struct {
	kafka, topic string // with no kafka, a throwaway broker serves
	table        string
	jars         []string // for Spark, beside Cistern's and Kafka's
}

// ingest publishes some activities, then has ingest.py stream all that the topic holds into the table.
func (p pipeline) ingest(ctx context.Context, activities []activity) (err error) {
	messages, err := messagesOf(activities)
	if err != nil {
		return err
	}
	table, settings, err := spark.Place(ctx, p.table)
	if err != nil {
		return err
	}
	args := []string{"--once", "--topic=" + p.topic, "--table=" + table}
	if p.kafka == "" {
		var stop func() error
		if p.kafka, stop, err = startBroker(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stop()) }()
		// Even a few messages then show a table of several layers.
		args = append(args, fmt.Sprint("--batch=", min(len(messages)/3+1, 10_000)))
	}
	if err := publish(ctx, p.kafka, p.topic, messages); err != nil {
		return fmt.Errorf("the topic %s at %s: %w", p.topic, p.kafka, err)
	}

	// A new checkpoint reads the topic from its start. That is harmless, since a repeated message makes the same rows.
	checkpoint, err := os.MkdirTemp("", "cistern-checkpoint-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(checkpoint)
	_, err = spark.Run(ctx, spark.Job{
		Script:   "examples/tiles/ingest.py",
		Args:     append(args, "--kafka="+p.kafka, "--checkpoint="+checkpoint),
		Jars:     append(p.jars, "bin/kafka/spark-"+cmp.Or(os.Getenv("SPARK"), "4")+"/*"),
		Settings: settings,
	})
	return err
}
