package tiers

import (
	"context"
	"crypto/rand"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

const (
	// MaxRequests is how many reads of the store one table has under way.
	MaxRequests = 256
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
	// StreamBytes is how far a long scan reads ahead. By default that follows from the cache's size.
	StreamBytes int64
}

// Source is what the versions of one open table have in common.
type Source struct {
	Config
	counters
	requests, flying, downloads *semaphore.Weighted
	// partialPrefix tells this table's downloads from those that a killed process has left.
	partialPrefix string
	disk          *diskcache.Handle // nil if there is no disk tier
	firstSweep    sync.Once
	outbox        outbox

	// life ends with Close, and with it the work that no caller waits for.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	layers  map[format.Ref]*Layer // each for as long as a version has it
	sharers int                   // how many times Close will only undo a Share
	last    []format.Layer        // those that were being served at Close
}

// NewSource returns a Source, which must be closed.
func NewSource(config Config) *Source {
	s := &Source{
		Config: config, layers: map[format.Ref]*Layer{}, partialPrefix: "partial-" + rand.Text(),
		requests: semaphore.NewWeighted(MaxRequests), flying: semaphore.NewWeighted(maxFlyingBytes),
		downloads: semaphore.NewWeighted(mirrorFiles),
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Share lets one more table use the source, and all that it has loaded, unless it is closed. That table must close it too.
func (s *Source) Share() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.sharers++
	return true
}

// Close ends the background work and waits for it. Open versions can still be read. What the mirror and the disk tier
// have of the last layers is left for the next process.
func (s *Source) Close(last []format.Layer) {
	s.mu.Lock()
	if s.sharers > 0 {
		s.sharers--
		s.mu.Unlock()
		return
	}
	s.end()
	s.last = last
	s.mu.Unlock()
	s.background.Wait()
	s.closeDisk()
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

// MaxPrefetching is how many keys a table may be loading for no caller. Further hints are dropped.
const MaxPrefetching = 1 << 14

// InBackground starts loading some keys for no caller, unless too many already are. It reports whether it has.
func (s *Source) InBackground(keys int, load func(context.Context)) bool {
	if s.prefetching.Load() >= MaxPrefetching || !s.enter() {
		return false
	}
	s.prefetching.Add(int64(keys))
	go func() {
		defer s.background.Done()
		defer s.prefetching.Add(-int64(keys))
		load(s.life)
	}()
	return true
}

// OpenLayers returns a version's layers, oldest first. One that another version has open comes with all that it
// has loaded.
func (s *Source) OpenLayers(ctx context.Context, manifest catalog.Version) ([]*Layer, error) {
	layers := make([]*Layer, len(manifest.Layers))
	s.mu.Lock()
	for i, entry := range manifest.Layers {
		layers[i] = s.layers[entry.Ref]
		if layers[i] != nil {
			layers[i].versions++
		}
	}
	s.mu.Unlock()
	loaded := make([]*format.RangeIndex, len(layers))
	group, loading := errgroup.WithContext(ctx)
	for i, entry := range manifest.Layers {
		group.Go(func() (err error) {
			if layers[i] != nil {
				return manifest.CheckLayer(entry, layers[i].Index)
			}
			loaded[i], err = manifest.LoadLayer(loading, s.Store, entry)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		s.ReleaseLayers(layers)
		return nil, err
	}
	for i, index := range loaded {
		if index == nil {
			continue
		}
		layers[i] = newLayer(s, manifest.Layers[i].Ref, index)
		s.mu.Lock()
		if first := s.layers[layers[i].Ref]; first != nil { // another version has opened it meanwhile
			layers[i].end()
			layers[i] = first
			loaded[i] = nil
			first.versions++
		}
		s.layers[layers[i].Ref] = layers[i]
		s.mu.Unlock()
	}
	for _, l := range layers {
		l.shareAs(manifest.TableID)
	}
	s.holdOnDisk(ctx, manifest, layers)
	// Only now: each mirror starts by deleting the copies of layers that are not open.
	for i, index := range loaded {
		if index != nil && s.MirrorDir != "" && s.enter() {
			go layers[i].mirror(manifest.TableID)
		}
	}
	return layers, nil
}

// ReleaseLayers takes a version's layers, of which any may be nil.
func (s *Source) ReleaseLayers(layers []*Layer) {
	var unused []*Layer
	s.mu.Lock()
	for _, l := range layers {
		if l == nil {
			continue
		}
		l.versions--
		if l.versions == 0 {
			delete(s.layers, l.Ref)
			unused = append(unused, l)
		}
	}
	s.mu.Unlock()
	for _, l := range unused {
		l.close()
	}
}
