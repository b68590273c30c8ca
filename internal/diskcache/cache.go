package diskcache

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const upkeepInterval = time.Second

// cache is an open directory.
type cache struct {
	dir                string
	size, segmentBytes int64
	used               atomic.Int64
	ghosts             ghosts

	// changed says that holds have changed or a sweep is wanted, and filled that pieces are waiting.
	changed, filled chan struct{}
	stop, stopped   chan struct{}

	mu         sync.Mutex
	handles    []*Handle
	layers     map[layerID]*Layer
	tableHolds map[string]int
	sweeps     []sweep
	// trouble is why this process cannot write to the directory, if it cannot.
	trouble error
	backlog

	// The rest is the run goroutine's alone.
	locks      *lockFile
	isWriter   bool
	segments   map[segmentID]*segment
	lastNumber uint64
	// mainBytes is what the layers in use have in the main queue.
	mainBytes int64
	batch     batch
	// writeErr is that of a write that has failed. It stops others until the next tick.
	writeErr error
}

func newCache(dir string, size int64) *cache {
	return &cache{
		dir:          dir,
		size:         size,
		segmentBytes: max(min(size/minSegments, usualSegmentBytes), size/maxSegments),
		ghosts:       ghosts{size: size/usualPieceBytes + minGhosts},
		changed:      make(chan struct{}, 1),
		filled:       make(chan struct{}, 1),
		stop:         make(chan struct{}),
		stopped:      make(chan struct{}),
		layers:       map[layerID]*Layer{},
		tableHolds:   map[string]int{},
		backlog:      backlog{drained: make(chan struct{})},
		segments:     map[segmentID]*segment{},
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// run makes every change to the directory.
func (c *cache) run() {
	defer close(c.stopped)
	defer c.closeFiles()
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	c.upkeep()
	for {
		select {
		case <-c.filled:
			c.writeBacklog()
		case <-c.changed:
			c.upkeep()
		case <-ticker.C:
			c.writeErr = nil
			c.upkeep()
		case <-c.stop:
			return
		}
	}
}

func (c *cache) upkeep() {
	c.mu.Lock()
	sweeps := c.sweeps
	c.sweeps = nil
	c.mu.Unlock()

	trouble := c.lockDirectory()
	c.lockLayers()
	c.setTrouble(cmp.Or(trouble, c.scan()))
	c.deleteDoomed(sweeps)
	c.tally()
	if c.isWriter {
		c.report(c.makeRoom(0, true)) // the last process may have had a larger size
		c.report(c.flush())
	}
	c.writeBacklog()
	for _, s := range sweeps {
		close(s.done)
	}
}

// setTrouble reports a lasting problem once.
func (c *cache) setTrouble(err error) {
	c.isWriter = err == nil
	if err != nil {
		err = c.explain(err)
	}
	c.mu.Lock()
	isNews := err != nil && (c.trouble == nil || c.trouble.Error() != err.Error())
	c.trouble = err
	handles := c.handles
	c.mu.Unlock()
	if isNews {
		tell(handles, err)
	}
}

// report tells every handle of a failure.
func (c *cache) report(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	handles := c.handles
	c.mu.Unlock()
	tell(handles, c.explain(err))
}

func (c *cache) explain(err error) error { return fmt.Errorf("cache directory %s: %w", c.dir, err) }

func tell(handles []*Handle, err error) {
	for _, h := range handles {
		h.failed(err)
	}
}

// layer returns a layer, which it adds if need be. The caller holds mu.
func (c *cache) layer(id layerID) *Layer {
	l := c.layers[id]
	if l == nil {
		l = &Layer{layerID: id, cache: c, index: index{}, waiting: map[Key][]byte{}}
		c.layers[id] = l
	}
	return l
}

func (c *cache) closeFiles() {
	for _, s := range c.segments {
		s.close()
	}
	c.locks.close()
}
