package tabletest

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// Call is one use of a store.
type Call struct {
	Number int    // from 0
	Method string // ReadAt, Load, Swap, Create or Delete
	Name   string // empty for Delete
}

// Spy wraps a store to count its calls and interfere with them. Readers cannot map it, so they use ranged reads.
type Spy struct {
	store.Store
	// Intercept, if set, stands in for each call. It runs apply if the call is to reach the store.
	Intercept func(call Call, apply func() error) error
	calls     atomic.Int64
}

// Count returns how many calls are made while fn runs.
func (s *Spy) Count(fn func()) int {
	before := s.calls.Load()
	fn()
	return int(s.calls.Load() - before)
}

func (s *Spy) do(method, name string, apply func() error) error {
	number := int(s.calls.Add(1) - 1)
	if s.Intercept == nil {
		return apply()
	}
	return s.Intercept(Call{number, method, name}, apply)
}

// ReadAt implements store.Store.
func (s *Spy) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	return s.do("ReadAt", name, func() error { return s.Store.ReadAt(ctx, name, p, off) })
}

// Load implements store.Store.
func (s *Spy) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	err = s.do("Load", name, func() (err error) {
		data, tag, err = s.Store.Load(ctx, name)
		return err
	})
	return data, tag, err
}

// Swap implements store.Store.
func (s *Spy) Swap(ctx context.Context, name string, data []byte, tag string) error {
	return s.do("Swap", name, func() error { return s.Store.Swap(ctx, name, data, tag) })
}

// Create implements store.Store.
func (s *Spy) Create(ctx context.Context, name string, r io.Reader) error {
	return s.do("Create", name, func() error { return s.Store.Create(ctx, name, r) })
}

// Delete implements store.Store.
func (s *Spy) Delete(ctx context.Context, names []string) error {
	return s.do("Delete", "", func() error { return s.Store.Delete(ctx, names) })
}

// OnFirst returns a store on which standIn takes the place of the first call of a method on a name with some ending.
func OnFirst(st store.Store, method, ending string, standIn func(apply func() error) error) store.Store {
	var done atomic.Bool
	return &Spy{Store: st, Intercept: func(call Call, apply func() error) error {
		if call.Method == method && strings.HasSuffix(call.Name, ending) && !done.Swap(true) {
			return standIn(apply)
		}
		return apply()
	}}
}

// IgnoringMarkers returns the store as seen by a writer that neither yields to others nor asks them to yield.
func IgnoringMarkers(st store.Store) store.Store {
	return &Spy{Store: st, Intercept: func(call Call, apply func() error) error {
		if call.Name == format.MarkerPath {
			return fs.ErrPermission
		}
		return apply()
	}}
}

// BeforeSwaps returns a store on which each of some functions in turn runs just before a swap. No marker can be
// claimed on it, or they would each wait out its lease.
func BeforeSwaps(st store.Store, interlopers ...func()) *Spy {
	return &Spy{Store: IgnoringMarkers(st), Intercept: func(call Call, apply func() error) error {
		if call.Method == "Swap" && len(interlopers) > 0 {
			interlopers[0]()
			interlopers = interlopers[1:]
		}
		return apply()
	}}
}

// OverEachSource runs a test on a mapped table, and again with ranged reads.
func OverEachSource(t *testing.T, dir store.Dir, test func(*testing.T, store.Store)) {
	t.Run("mmap", func(t *testing.T) { test(t, dir) })
	t.Run("ranged", func(t *testing.T) { test(t, &Spy{Store: dir}) })
}
