package simulation

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

var cast = []actor{
	{"builderA", 7, 60, planBuild},
	{"builderB", 5, 150, planBuild},
	{"publisher", 6, 100, planPublish},
	{"rollback", 5, 150, planRollback},
	{"holder", 6, 120, planHold},
	{"collectorA", 5, 120, planCollect},
	{"collectorB", 5, 120, planCollect},
	{"readerA", 2, 200, planRead},
	{"readerB", 2, 300, planRead},
}

// outcome is what an operation asked for and was told.
type outcome struct {
	operation    schema.Operation
	discardNewer bool
	from         int64
	label        string // of the rows that it meant to commit, if it knows

	commit schema.Commit // version 0 if it was told of none
	err    error
	reads  []read
}

// read is the whole of a table, as one call gave it.
type read struct {
	version string // a number or a write's id, or "" if the reader was not told
	rows    []tabletest.Item
}

// rowsOf returns the rows of the build with a label. Each carries the label, so that any mixture shows.
func rowsOf(label string) []tabletest.Item {
	items := tabletest.Items(pickByLabel(label, 3, 8, 10, 12), "")
	for i := range items {
		items[i].Text = label + strings.Repeat(strconv.Itoa(i%10), 40)
	}
	return items
}

func pickByLabel(label string, choices ...int) int {
	return choices[int(label[len(label)-1])%len(choices)]
}

func planBuild(w *world, label string) operation {
	options := writer.Options{
		Key: []string{"id"}, Metadata: map[string]string{"label": label}, NoPublish: w.chance(0.3), Force: w.chance(0.7),
		Partitions: 1, BlockSize: 256, FileSize: 300, Memory: 1 << 20,
	}
	return func(ctx context.Context, p *process) outcome {
		commit, err := tabletest.TryWrite(ctx, p, options, rowsOf(label)...)
		return outcome{operation: schema.Rebuild, label: label, commit: commit, err: err}
	}
}

func planPublish(w *world, _ string) operation {
	options := admin.PublishOptions{Force: w.chance(0.7), DiscardNewer: w.chance(0.7)}
	// An id that was noted earlier may by now be published, or expired.
	noted, choice := w.anyWrite(), w.random.Int()
	return func(ctx context.Context, p *process) outcome {
		o, writeID := outcome{operation: schema.Rebuild, discardNewer: options.DiscardNewer}, noted
		if choice%3 > 0 || noted == "" {
			var staged []schema.Commit
			if staged, o.err = admin.Staged(ctx, p); o.err != nil || len(staged) == 0 {
				return o
			}
			write := staged[choice%len(staged)]
			writeID, o.label = write.WriteID, write.Metadata["label"]
		}
		o.commit, o.err = admin.Publish(ctx, p, writeID, &options)
		return o
	}
}

func (w *world) anyWrite() string {
	if len(w.writes) == 0 {
		return ""
	}
	return pick(w, w.writes...).WriteID
}

func (w *world) recentVersion() int64 { return max(int64(len(w.commits)-w.random.IntN(5)), 1) }

func planRollback(w *world, _ string) operation {
	options := admin.RollbackOptions{From: pick(w, 0, 0, int64(len(w.commits))), To: pick(w, 0, w.recentVersion()), Hold: w.chance(0.1)}
	return func(ctx context.Context, p *process) outcome {
		commit, err := admin.Rollback(ctx, p, &options)
		return outcome{operation: schema.Rollback, from: options.From, commit: commit, err: err}
	}
}

func planHold(w *world, _ string) operation {
	held := len(w.commits) > 0 && w.commits[len(w.commits)-1].Held
	wanted := pick(w, schema.Release, schema.Release, schema.Hold)
	if held {
		wanted = schema.Release
	}
	return func(ctx context.Context, p *process) outcome {
		commit, err := admin.SetHold(ctx, p, wanted == schema.Hold)
		return outcome{operation: wanted, commit: commit, err: err}
	}
}

func planCollect(w *world, _ string) operation {
	options := admin.GCOptions{Retain: new(pick(w, 0, 0, time.Nanosecond, 3*time.Second, 20*time.Second, time.Hour))}
	return func(ctx context.Context, p *process) outcome {
		result, err := admin.GC(ctx, p, &options)
		o := outcome{operation: schema.Collect, err: err}
		if result.Commit != nil {
			if o.commit = *result.Commit; !errors.Is(err, writer.ErrCommitUnknown) {
				o.err = nil // the commit stands, whatever became of the deletions
			}
		}
		return o
	}
}

func planRead(w *world, _ string) operation {
	version := pick(w, "", "", strconv.FormatInt(w.recentVersion(), 10), w.anyWrite())
	return func(ctx context.Context, p *process) outcome {
		// Go's select picks at random between a cancellation and a result, which no seed could repeat.
		reads, err := readRepeatedly(context.WithoutCancel(ctx), p, version)
		return outcome{operation: reading, reads: reads, err: err}
	}
}

// reading is the operation of a process that must commit nothing.
const reading schema.Operation = 255

// readRepeatedly scans, gets and scans a snapshot, refreshing in between. It returns the reads that succeeded, and
// the errors of the others.
func readRepeatedly(ctx context.Context, st store.Store, version string) (reads []read, failures error) {
	table, err := reader.Open(ctx, st, &reader.Options{Version: version, Poll: -1, Cache: reader.NewCache(1 << 10)})
	if err != nil {
		return nil, err
	}
	defer table.Close()
	items, err := reader.Bind[int64, tabletest.Item](table)
	if err != nil {
		return nil, err
	}
	note := func(version string, rows []tabletest.Item, err error) {
		if err == nil {
			reads = append(reads, read{version, rows})
		}
		failures = errors.Join(failures, err, table.Refresh(ctx))
	}
	rows, err := tabletest.Collect(items.Scan(ctx, reader.Query{}))
	note(version, rows, err)

	rows, _, err = items.GetMany(ctx, []int64{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24})
	note(version, slices.DeleteFunc(rows, func(item tabletest.Item) bool { return item.Text == "" }), err)

	snapshot, err := table.Snapshot()
	if err != nil {
		return reads, errors.Join(failures, err)
	}
	defer snapshot.Close()
	if number := snapshot.Info().Version; number > 0 {
		version = strconv.FormatInt(number, 10)
	}
	failures = errors.Join(failures, table.Refresh(ctx))
	rows, err = tabletest.Collect(items.At(snapshot).Scan(ctx, reader.Query{}))
	note(version, rows, err)
	return reads, failures
}
