package tabletest

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/cistern/cistern/store"
)

// MemoryStore is enough of a store for one writer to make thousands of commits quickly. It cannot list or delete.
type MemoryStore struct {
	store.Store
	objects sync.Map
}

// Load implements store.Store.
func (m *MemoryStore) Load(_ context.Context, name string) (data []byte, tag string, _ error) {
	object, exists := m.objects.Load(name)
	if !exists {
		return nil, "", fs.ErrNotExist
	}
	return bytes.Clone(object.([]byte)), "any", nil
}

// ReadAt implements store.Store.
func (m *MemoryStore) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	data, _, err := m.Load(ctx, name)
	if err == nil {
		_, err = io.ReadFull(bytes.NewReader(data[off:]), p)
	}
	return err
}

// Swap implements store.Store.
func (m *MemoryStore) Swap(_ context.Context, name string, data []byte, _ string) error {
	m.objects.Store(name, bytes.Clone(data))
	return nil
}

// Create implements store.Store.
func (m *MemoryStore) Create(_ context.Context, name string, r io.Reader) error {
	data, err := io.ReadAll(r)
	m.objects.Store(name, data)
	return err
}
