package rediscache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// exploreEvery is the least time between two askings for the layout.
const exploreEvery = time.Second

var errNoOwner = errors.New("no node of the cluster serves a key's slot")

// node is a server's links.
type node struct {
	links [uses]*link
	stop  context.CancelFunc
}

// routes says which server has each slot. It never changes once it is shared.
//
// The client can route too, but does not tell which node a key went to, so one hung node would cost every call its
// deadline, or else open one breaker for all.
type routes struct {
	owners [slots]*node
	nodes  map[string]*node
	err    error // why a slot has no owner
}

// split groups requests by the link that carries them. With an error, it leaves out those that none can.
func (r *routes) split(use use, requests []request) (batches map[*link][]request, err error) {
	batches = map[*link][]request{}
	for _, request := range requests {
		if owner := r.owners[slotOf(request.key)]; owner != nil {
			batches[owner.links[use]] = append(batches[owner.links[use]], request)
		} else {
			err = r.err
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
	c.explore(nil)
	close(c.explored)
	for sleep(c.ctx, exploreEvery) {
		current := c.routes.Load()
		if !slices.Contains(current.owners[:], nil) {
			select {
			case <-c.stale:
			case <-c.ctx.Done():
				return
			}
		}
		c.explore(current.nodes)
	}
}

// explore replaces the routes, keeping the known nodes that still serve. If no server answers, they stay.
func (c *Cache) explore(known map[string]*node) {
	shares, err := c.settings.askAny(c.ctx, slices.Collect(maps.Keys(known)))
	if err != nil && len(known) > 0 {
		return
	}
	next := &routes{nodes: map[string]*node{}, err: cmp.Or(err, errNoOwner)}
	for _, share := range shares {
		owner := cmp.Or(next.nodes[share.addr], known[share.addr])
		if owner == nil {
			owner = c.startNode(share.addr)
		}
		next.nodes[share.addr] = owner
		for slot := max(share.first, 0); slot <= min(share.last, slots-1); slot++ {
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
		c.group.Go(func() { l.keep(ctx, &c.settings, c.markStale) })
	}
	return n
}
