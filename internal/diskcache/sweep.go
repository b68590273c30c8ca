package diskcache

import (
	"slices"
	"time"
)

// claimTime is how long a layer that nobody holds outlasts the opening of its table, or the handle that left it.
const claimTime = 2 * time.Second

// sweep is a request to delete some layers, if nobody holds them.
type sweep struct {
	// unwanted is called with the cache's mu held.
	unwanted func(*Layer) bool
	done     chan struct{}
}

// requestSweep returns a channel that is closed after the sweep, and once the pieces that are waiting have been written.
func (c *cache) requestSweep(unwanted func(*Layer) bool) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := sweep{unwanted, make(chan struct{})}
	c.sweeps = append(c.sweeps, s)
	signal(c.changed)
	return s.done
}

// deleteDoomed deletes the layers whose time has come. One that another process holds is tried again at each upkeep.
func (c *cache) deleteDoomed(sweeps []sweep) {
	segments := map[*Layer][]*segment{}
	for _, s := range c.segments {
		segments[s.layer] = append(segments[s.layer], s)
	}
	var doomed []*Layer
	c.mu.Lock()
	for id, l := range c.layers {
		switch {
		case l.holds.Load() > 0 || l.inUse:
		case len(segments[l]) == 0:
			delete(c.layers, id)
		case c.isDoomed(l, sweeps):
			doomed = append(doomed, l)
		}
	}
	c.mu.Unlock()
	for _, l := range doomed {
		if c.isHeldElsewhere(l) {
			continue
		}
		l.mu.Lock()
		l.index = index{} // or each segment would search it
		l.mu.Unlock()
		for _, s := range segments[l] {
			c.report(c.remove(s))
		}
	}
}

// isDoomed decides the fate of a layer that no handle holds. The caller holds mu.
func (c *cache) isDoomed(l *Layer, sweeps []sweep) bool {
	switch {
	case c.tableHolds[l.tableID] == 0:
		l.idleSince = time.Time{}
	case l.idleSince.IsZero():
		l.idleSince = time.Now()
	case time.Since(l.idleSince) >= claimTime:
		l.doomed = true
	}
	l.doomed = l.doomed || slices.ContainsFunc(sweeps, func(s sweep) bool { return s.unwanted(l) })
	return l.doomed
}
