package rediscache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/ctxwait"
)

// minRefreshInterval is the least time between two requests for the cluster's layout.
const minRefreshInterval = time.Second

var errNoOwner = errors.New("no node of the cluster serves a key's slot")

// node is a server's links.
type node struct {
	links [uses]*link
	stop  context.CancelFunc
}

// routes says which server has each slot. It never changes once it is shared.
//
// The client can route too, but does not say which node a key went to. One hung node would then make every call wait
// for its deadline, or trip a single breaker for all nodes.
type routes struct {
	owners [slots]*node
	nodes  map[string]*node
	single *node // set if this is no cluster, so that one command may have any keys
	err    error // why a slot has no owner
}

// split divides a call by the link that carries each key. With an error, it leaves out those that none can.
func (r *routes) split(use use, whole *batch) (batches map[*link]*batch, err error) {
	if r.single != nil {
		return map[*link]*batch{r.single.links[use]: whole}, nil
	}
	batches = map[*link]*batch{}
	for i, key := range whole.keys {
		owner := r.owners[slotOf(key)]
		if owner == nil {
			err = r.err
			continue
		}
		b := batches[owner.links[use]]
		if b == nil {
			b = new(batch)
			batches[owner.links[use]] = b
		}
		b.keys = append(b.keys, key)
		b.indexes = append(b.indexes, i)
		if whole.values != nil {
			b.values = append(b.values, whole.values[i])
		}
	}
	return batches, err
}

func (c *Cache) markStale() {
	select {
	case c.stale <- struct{}{}:
	default:
	}
}

// followRoutes learns the layout, and again whenever a server is down or a slot has moved.
func (c *Cache) followRoutes() {
	c.refreshRoutes(nil)
	close(c.routesReady)
	for ctxwait.Sleep(c.ctx, minRefreshInterval) == nil {
		current := c.routes.Load()
		if !slices.Contains(current.owners[:], nil) {
			select {
			case <-c.stale:
			case <-c.ctx.Done():
				return
			}
		}
		c.refreshRoutes(current.nodes)
	}
}

// refreshRoutes replaces the routes, keeping the known nodes that still serve. If no server answers, they stay.
func (c *Cache) refreshRoutes(known map[string]*node) {
	ranges, err := c.settings.askAny(c.ctx, slices.Collect(maps.Keys(known)))
	if err != nil && len(known) > 0 {
		return
	}
	next := &routes{nodes: map[string]*node{}, err: cmp.Or(err, errNoOwner)}
	for _, slotRange := range ranges {
		owner := cmp.Or(next.nodes[slotRange.addr], known[slotRange.addr])
		if owner == nil {
			owner = c.startNode(slotRange.addr)
		}
		next.nodes[slotRange.addr] = owner
		if slotRange.single {
			next.single = owner
		}
		for slot := max(slotRange.first, 0); slot <= min(slotRange.last, slots-1); slot++ {
			next.owners[slot] = owner
		}
	}
	c.routes.Store(next)
	for addr, old := range known {
		if next.nodes[addr] == nil {
			old.stop()
		}
	}
}

func (c *Cache) startNode(addr string) *node {
	ctx, stop := context.WithCancel(c.ctx)
	n := &node{stop: stop}
	for use := range n.links {
		l := &link{addr: addr, tried: make(chan struct{})}
		n.links[use] = l
		c.group.Go(func() { l.maintain(ctx, &c.settings, c.markStale) })
	}
	return n
}
