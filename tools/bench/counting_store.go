package main

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
)

// countingStore cannot be mapped, so each root, leaf and block is a request.
type countingStore struct {
	store.Store
	reads atomic.Int64
}

func (s *countingStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	s.reads.Add(1)
	return s.Store.ReadAt(ctx, name, p, off)
}

// countColdRequests counts the requests of a read of a table that has only been opened.
func countColdRequests(b *bench, dir string, read func(*reader.Table) error) (int64, error) {
	counted := &countingStore{Store: store.Dir(dir)}
	table, err := reader.Open(b.ctx, counted, &reader.Options{Poll: -1})
	if err != nil {
		return 0, err
	}
	counted.reads.Store(0)
	// The count is taken after Close, so that it has any read ahead that the call left running.
	err = errors.Join(read(table), table.Close())
	return counted.reads.Load(), err
}
