package main

import (
	"context"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

func (r *request) read(ctx context.Context, out reply) error {
	var st store.Store = r.Table
	if *ranged {
		st = struct{ store.Store }{st} // which hides that it can be mapped
	}
	//fault:driver-read
	table, err := reader.Open(ctx, st, &reader.Options{Version: r.Version})
	if err != nil {
		return err
	}
	defer table.Close()
	info, err := table.Info()
	if err != nil {
		return err
	}
	if r.Op == "describe" {
		out["version"] = info.Version
		out["metadata"] = info.Metadata
		out["columns"] = spellColumns(info.Columns)
		out["key"] = info.Key
		out["partitionKey"] = len(info.PartitionKey)
		return nil
	}
	rows, err := reader.Bind[reader.Key, []any](table)
	if err != nil {
		return err
	}
	v := view{rows: rows, columns: info.Columns}
	for _, name := range info.Key {
		at, err := schema.Find(info.Columns, name)
		if err != nil {
			return err
		}
		v.key = append(v.key, info.Columns[at])
	}
	switch r.Op {
	case "get":
		out["rows"] = v.get(ctx, r.Keys)
	case "batch":
		out["rows"], err = v.batch(ctx, r.Keys)
	default:
		out["rows"], err = v.scan(ctx, r)
	}
	return err
}

type view struct {
	rows         *reader.Rows[reader.Key, []any]
	columns, key []schema.Column
}

func (v view) spell(row []any, found bool) any {
	if !found {
		return nil
	}
	return spellAll(v.columns, row)
}

func (v view) get(ctx context.Context, keys [][]any) (answers []any) {
	for _, key := range keys {
		if row, found, err := v.rows.Get(ctx, parseAll(v.key, key)); err != nil {
			answers = append(answers, fail(reply{}, err))
		} else {
			answers = append(answers, v.spell(row, found))
		}
	}
	return answers
}

func (v view) batch(ctx context.Context, spelled [][]any) (answers []any, err error) {
	var keys []reader.Key
	for _, key := range spelled {
		keys = append(keys, parseAll(v.key, key))
	}
	rows, found, err := v.rows.GetMany(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, row := range rows {
		answers = append(answers, v.spell(row, found[i]))
	}
	return answers, nil
}

func (v view) scan(ctx context.Context, r *request) (answers []any, err error) {
	rest := v.key[len(r.Prefix):]
	for row, err := range v.rows.Scan(ctx, reader.Query{Prefix: parseAll(v.key, r.Prefix), From: parseAll(rest, r.From), To: parseAll(rest, r.To)}) {
		if err != nil {
			return answers, err
		}
		answers = append(answers, v.spell(row, true))
	}
	return answers, nil
}
