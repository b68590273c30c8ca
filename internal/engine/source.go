package engine

import (
	"context"
	"crypto/rand"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const (
	// maxRequests is how many reads of the store one table has under way.
	maxRequests = 256
	// maxFlyingBytes bounds what has been asked for and has not arrived. Callers past it wait their turn.
	maxFlyingBytes = 128 << 20
)

// SharedCache is the tier between memory and the store. Package reader documents it.
type SharedCache interface {
	Get(ctx context.Context, keys []string) ([][]byte, error)
	Set(ctx context.Context, keys []string, values [][]byte) error
}

// Config says where a table's bytes come from. Only Store and Cache are required.
type Config struct {
	Store     store.Store
	Cache     *Cache
	Shared    SharedCache
	MirrorDir string
	OnFetch   func(Fetch)
}

// Source is what the versions of one open table have in common.
type Source struct {
	Config
	counters
	requests, flying *semaphore.Weighted
	// partialPrefix tells this table's downloads from those that a killed process has left.
	partialPrefix string

	// life ends with Close, and with it the work that no caller waits for.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu        sync.Mutex
	layers    map[format.Ref]*layer // each for as long as a version has it
	lastWrite string                // the one that was being served at Close
}

// NewSource returns a Source, which must be closed.
func NewSource(config Config) *Source {
	s := &Source{
		Config: config, layers: map[format.Ref]*layer{}, partialPrefix: "partial-" + rand.Text(),
		requests: semaphore.NewWeighted(maxRequests), flying: semaphore.NewWeighted(maxFlyingBytes),
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends the background work and waits for it. Open versions can still be read. last, if not nil, is the
// version whose mirrored files are left for the next process.
func (s *Source) Close(last *Version) {
	s.mu.Lock()
	if s.end(); last != nil {
		s.lastWrite = last.layer.index.WriteID
	}
	s.mu.Unlock()
	s.background.Wait()
}

// enter counts a task that Close must wait for, unless it is too late. The task ends with background.Done.
func (s *Source) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.background.Add(1)
	return true
}

// openLayer returns a layer of a version. One that another version has open comes with all that it has loaded.
func (s *Source) openLayer(ctx context.Context, manifest catalog.Version, entry format.Layer) (*layer, error) {
	s.mu.Lock()
	if l := s.layers[entry.Ref]; l != nil && l.index.Schema.Equal(manifest.Schema) {
		l.versions++
		s.mu.Unlock()
		return l, nil
	}
	s.mu.Unlock()
	index, err := manifest.LoadLayer(ctx, s.Store, entry)
	if err != nil {
		return nil, err
	}
	l := newLayer(s, entry.Ref, index)
	s.mu.Lock()
	s.layers[entry.Ref] = l
	s.mu.Unlock()
	if s.MirrorDir != "" && s.enter() {
		go l.mirror(manifest.TableID)
	}
	return l, nil
}

func (s *Source) releaseLayer(l *layer) {
	s.mu.Lock()
	l.versions--
	unused := l.versions == 0
	if unused {
		delete(s.layers, l.ref)
	}
	s.mu.Unlock()
	if unused {
		l.close()
	}
}
