package server

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
)

// standing is what one of a table's writes is to it. The zero one is that of anybody else's.
type standing uint8

const (
	foreign standing = iota
	retired
	staged
	served
)

// ownership has the standing of writes, by id. Redis's keys name no table, only a write, so it is all that tells a
// table's entries from another's.
type ownership map[string]standing

// parseEntry reads a key of the shared cache: data/WRITE_ID/FILE:OFFSET:LENGTH. Any other gives no write id.
func parseEntry(key string) (writeID string, bytes int64) {
	path, extent, _ := strings.Cut(key, ":")
	offset, length, _ := strings.Cut(extent, ":")
	_, offsetErr := strconv.ParseUint(offset, 10, 32)
	size, lengthErr := strconv.ParseUint(length, 10, 32)
	rest, isData := strings.CutPrefix(path, format.DataPrefix)
	if writeID, _, ok := strings.Cut(rest, "/"); ok && isData && offsetErr == nil && lengthErr == nil {
		return writeID, int64(size)
	}
	return "", 0
}

func (o ownership) of(key string) standing {
	writeID, _ := parseEntry(key)
	return o[writeID]
}

func (o ownership) mark(layers []format.Layer, as standing) {
	for i := range layers {
		o[layers[i].WriteID()] = as
	}
}

// ownership sorts out some of the table's finished writes. It reads what is current last, so that a write that is
// published meanwhile is never taken for a retired one.
func (t *table) ownership(ctx context.Context, finished []string) (ownership, error) {
	o := ownership{}
	for _, writeID := range finished {
		o[writeID] = retired
	}
	waiting, err := catalog.StagedAmong(ctx, t.store, finished)
	if err != nil {
		return nil, err
	}
	for _, write := range waiting {
		o[write.WriteID] = staged
	}
	if current, err := catalog.Current(ctx, t.store); err == nil {
		o.mark(current.Layers, served)
	} else if !errors.Is(err, errs.ErrNoTable) {
		return nil, err
	}
	o.mark(t.servedLayers(), served)
	return o, nil
}

func (t *table) servedLayers() []format.Layer {
	if s := t.current.Load(); s != nil {
		return s.version.Manifest.Layers
	}
	return nil
}
