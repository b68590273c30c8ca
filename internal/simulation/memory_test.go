package simulation

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

func TestMemoryIsAStore(t *testing.T) {
	tabletest.StoreContract(t, func(*testing.T) store.Store { return newMemory() })
}

// memory is a store that never fails. An object's tag is its contents, as an ETag stands for them.
type memory struct {
	mu      sync.Mutex
	objects map[string]string
}

func newMemory() *memory { return &memory{objects: map[string]string{}} }

func (m *memory) with(ctx context.Context, name string, use func(contents string, exists bool) error) error {
	if !fs.ValidPath(name) || name == "." || strings.ContainsRune(name, 0) {
		return fs.ErrInvalid
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	contents, exists := m.objects[name]
	return use(contents, exists)
}

func (m *memory) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	return m.with(ctx, name, func(contents string, exists bool) error {
		switch {
		case !exists:
			return fs.ErrNotExist
		case off < 0:
			return fs.ErrInvalid
		case off+int64(len(p)) > int64(len(contents)):
			return io.ErrUnexpectedEOF
		}
		copy(p, contents[off:])
		return nil
	})
}

func tagOf(contents string) string { return "=" + contents }

func (m *memory) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	err = m.with(ctx, name, func(contents string, exists bool) error {
		if !exists {
			return fs.ErrNotExist
		}
		data, tag = []byte(contents), tagOf(contents)
		return nil
	})
	return data, tag, err
}

func (m *memory) Swap(ctx context.Context, name string, data []byte, tag string) error {
	return m.with(ctx, name, func(contents string, exists bool) error {
		if exists && tag != tagOf(contents) || !exists && tag != "" {
			return store.ErrChanged
		}
		m.objects[name] = string(data)
		return nil
	})
}

func (m *memory) Create(ctx context.Context, name string, r io.Reader) error {
	var data bytes.Buffer
	_, err := data.ReadFrom(r)
	return cmp.Or(err, m.with(ctx, name, func(_ string, exists bool) error {
		if exists {
			return fs.ErrExist
		}
		if err == nil {
			m.objects[name] = data.String()
		}
		return nil
	}))
}

func (m *memory) has(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, exists := m.objects[name]
	return exists
}

func (m *memory) names(prefix string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.objects)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func (m *memory) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return listing(m.names(prefix), ctx.Err())
}

func listing(names []string, err error) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err != nil {
			yield("", err)
			return
		}
		for _, name := range names {
			if !yield(name, nil) {
				return
			}
		}
	}
}

func (m *memory) Delete(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		err = cmp.Or(err, m.with(ctx, name, func(string, bool) error {
			delete(m.objects, name)
			return nil
		}))
	}
	return err
}
