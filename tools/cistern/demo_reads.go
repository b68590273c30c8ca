package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cistern/cistern/reader"
)

const (
	demoReads     = 200_000 // of each kind, at most
	demoBatchKeys = 1000
)

func (d *demo) read(ctx context.Context) (err error) {
	keys := d.keys[:min(len(d.keys), demoReads)]
	got := make([]road, 0, 4*len(keys))
	for _, step := range []struct {
		name, detail string
		read         func(context.Context, []roadKey, []road) ([]road, error)
		want         func(roadKey) []roadKey
	}{
		{"get", "a road, from %s calls", d.getEach, keyAlone},
		{"batch get", "a road, from %s keys in batches", d.getBatches, keyAlone},
		{"prefix scan", "a junction's roads, from %s scans", d.scanJunctions, func(k roadKey) []roadKey { return d.city.exits(k.From) }},
		{"miss", "a road that is not there, from %s calls", d.getAbsent, func(roadKey) []roadKey { return nil }},
	} {
		began := time.Now()
		if got, err = step.read(ctx, keys, got[:0]); err != nil {
			return err
		}
		each := time.Since(began) / time.Duration(len(keys))
		var want []roadKey
		for _, key := range keys {
			want = append(want, step.want(key)...)
		}
		if !slices.EqualFunc(got, want, func(r road, key roadKey) bool { return r == d.city.road(key) }) {
			return &failure{error: fmt.Errorf("%s gave a wrong answer", step.name), code: exitNegative}
		}
		d.show(step.name, each, fmt.Sprintf(step.detail, humanize.Comma(int64(len(keys)))))
	}
	return nil
}

func keyAlone(key roadKey) []roadKey { return []roadKey{key} }

func (d *demo) getEach(ctx context.Context, keys []roadKey, got []road) ([]road, error) {
	for _, key := range keys {
		r, found, err := d.roads.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if found {
			got = append(got, r)
		}
	}
	return got, nil
}

func (d *demo) getBatches(ctx context.Context, keys []roadKey, got []road) ([]road, error) {
	for batch := range slices.Chunk(keys, demoBatchKeys) {
		roads, _, err := d.roads.GetMany(ctx, batch)
		if err != nil {
			return nil, err
		}
		got = append(got, roads...)
	}
	return got, nil
}

func (d *demo) scanJunctions(ctx context.Context, keys []roadKey, got []road) ([]road, error) {
	for _, key := range keys {
		for r, err := range d.roads.Scan(ctx, reader.Query{Prefix: reader.Key{key.From}}) {
			if err != nil {
				return nil, err
			}
			got = append(got, r)
		}
	}
	return got, nil
}

func (d *demo) getAbsent(ctx context.Context, keys []roadKey, got []road) ([]road, error) {
	absent := slices.Clone(keys)
	for i := range absent {
		absent[i].From++
	}
	return d.getEach(ctx, absent, got)
}
