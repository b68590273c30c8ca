package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// Table is an open table. It moves to each new version by itself, unless that would break a Bind.
type Table struct {
	source  *engine.Source
	remote  wire.Remote // nil unless it is on a server
	options Options
	current atomic.Pointer[engine.Version] // nil once closed
	stop    context.CancelFunc
	closed  chan struct{} // once the first Close is done
	// refreshing admits one refresh at a time, so that an older version never replaces a newer.
	refreshing chan struct{}

	mu       sync.Mutex // guards the rest, and changes of current
	bindings map[reflect.Type]func(*format.Schema) error
	stats    Stats
	// looked is when the last refresh began, and confirmed the last that ended with its version served.
	looked, confirmed time.Time
	// stranded counts the calls that wait for a new version, as theirs has lost an object. Warming ends for them.
	stranded    int
	stopWarming context.CancelFunc
}

var errTableClosed = fmt.Errorf("table is %w", ErrClosed)

// Open reads the pointer, the manifest and each layer's range index, in three round trips whatever the table's size.
// The files of a store.Dir are mapped into memory as they are needed, up to 32,768 in a process; any others are
// read by ranges, through the caches. options may be nil.
func Open(ctx context.Context, st store.Store, options *Options) (_ *Table, err error) {
	t := &Table{
		options:    *cmp.Or(options, &Options{}),
		closed:     make(chan struct{}),
		refreshing: make(chan struct{}, 1),
		bindings:   map[reflect.Type]func(*format.Schema) error{},
		confirmed:  time.Now(),
	}
	config := t.options.source()
	// Files open later, perhaps from another working directory.
	if dir, ok := st.(store.Dir); ok {
		absolute, err := filepath.Abs(string(dir))
		if err != nil {
			return nil, err
		}
		st = store.Dir(absolute)
	}
	if remote, ok := st.(wire.Remote); ok {
		t.remote = remote
		config.Remote, config.Shared, config.MirrorDir = newServer(remote, t.options.Cache != nil), nil, ""
	}
	if config.Store = st; config.MirrorDir != "" {
		if config.MirrorDir, err = filepath.Abs(config.MirrorDir); err != nil {
			return nil, err
		}
	}
	t.source = engine.NewSource(config)
	version, err := t.openFirst(ctx)
	if errors.Is(err, ErrCorrupt) && errors.Is(err, fs.ErrNotExist) { // it may have been collected meanwhile
		version, err = t.openFirst(ctx)
	}
	if err != nil {
		if t.source.Close(nil); t.remote != nil {
			t.remote.Close()
		}
		return nil, err
	}
	t.current.Store(version)
	t.stats.Version, t.stats.Committed = version.Manifest.Version, version.Manifest.Time

	ctx, t.stop = context.WithCancel(context.Background())
	if t.options.Version == "" && t.options.Poll >= 0 {
		go t.follow(ctx, cmp.Or(t.options.Poll, defaultPoll))
	}
	return t, nil
}

func (t *Table) openFirst(ctx context.Context) (*engine.Version, error) {
	manifest, err := catalog.Resolve(ctx, t.source.Store, t.options.Version)
	if err != nil {
		return nil, err
	}
	return t.source.Open(ctx, manifest, nil)
}

// Info describes the version being served. To be sure that reads see that one, use a Snapshot's.
func (t *Table) Info() (schema.Info, error) {
	version := t.current.Load()
	if version == nil {
		return schema.Info{}, errTableClosed
	}
	return version.Info(), nil
}

// Close stops following the pointer, mirroring and prefetching, and waits for writes to the shared cache.
// Calls under way and open snapshots go on, and the last of them unmaps the files.
func (t *Table) Close() error {
	t.stop()
	t.mu.Lock()
	version := t.current.Swap(nil)
	t.endWarming()
	t.mu.Unlock()
	if version != nil {
		t.source.Close(version)
		if version.Release(); t.remote != nil {
			t.remote.Close()
		}
		close(t.closed)
	}
	<-t.closed
	return nil
}
