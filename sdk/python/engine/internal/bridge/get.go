package bridge

import (
	"context"

	"github.com/tinylib/msgp/msgp"

	"github.com/cistern/cistern/internal/batch"
)

// stretchBytes is about how much of a long list of keys is read at a time. Those keys share their round trips.
const stretchBytes = 4 << 20

// get replies with a row, or nil.
func get(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	return v.readColumns(ctx, r, r.raw(), func(ctx context.Context, in reading) error {
		if err := in.keys.readOne(r.arguments, in.schema.Key); err != nil {
			return err
		}
		if err := in.GetVectors(ctx, in.keys.rows, in.rows); err != nil {
			return err
		}
		if in.rows.IsAbsent(0) {
			r.reply = msgp.AppendNil(r.reply)
		} else {
			r.reply = appendRow(r.reply, in.rows)
		}
		return nil
	})
}

// getMany replies with an Arrow stream that has a row for each key.
func getMany(ctx context.Context, r *request) error {
	v := takeView(&r.arguments)
	return v.readColumns(ctx, r, r.raw(), func(ctx context.Context, in reading) error {
		if err := in.keys.readMany(r, in.schema.Key); err != nil {
			return err
		}
		stream := in.forGets()
		r.reply = stream.AppendStart(r.reply)
		return in.StreamKeys(ctx, in.keys.rows, in.rows, stretchBytes, func(rows *batch.Vectors) error {
			r.reply = stream.AppendBatch(r.reply, rows)
			return nil
		})
	})
}
