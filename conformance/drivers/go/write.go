package main

import (
	"context"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/writer"
)

func (r *request) write(ctx context.Context, out reply) error {
	columns := parseColumns(r.Columns)
	w, err := writer.New[[]any](ctx, r.Table, writer.Options{
		Columns: columns, Key: r.Key, PartitionKey: r.Key[:r.PartitionKey],
		Partitioner: r.Partitioner, Partitions: r.Partitions, Compression: r.Compression, BlockSize: r.BlockSize,
		Append: r.Op == "append", NoCompact: true, NoPublish: r.Stage, Force: r.Force,
		Stream: r.Stream, Batch: r.Batch, Metadata: r.Metadata, Incremental: r.Incremental, Edition: r.Edition,
	})
	if err != nil {
		return err
	}
	defer w.Close()
	for _, row := range r.Rows {
		if err := w.Add(ctx, parseAll(columns, row)); err != nil {
			return err
		}
	}
	commit, err := w.Commit(ctx)
	out["writeId"] = commit.WriteID
	return err
}

func (r *request) administer(ctx context.Context) (err error) {
	switch r.Op {
	case "delete":
		var keys []reader.Query
		columns := parseColumns(r.Columns)
		for _, key := range r.Rows {
			keys = append(keys, reader.Query{Prefix: parseAll(columns, key)})
		}
		_, err = admin.Delete(ctx, r.Table, keys...)
	case "publish":
		_, err = admin.Publish(ctx, r.Table, r.WriteID, &admin.PublishOptions{Force: r.Force})
	case "compact":
		_, err = admin.Compact(ctx, r.Table, &admin.CompactOptions{Full: true})
	default:
		_, err = admin.Rollback(ctx, r.Table, &admin.RollbackOptions{To: r.Target})
	}
	return err
}
