package server

import (
	linked "container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/cistern/cistern/tools/server/internal/resp"
)

// connections keeps those of Serve within a limit. To make room it closes the one that has waited longest for a
// request, so that silent clients cannot lock out the others, or a health check.
type connections struct {
	limit int

	mu      sync.Mutex
	open    map[net.Conn]*linked.Element // its place in waiting, or nil while it has a request
	waiting linked.List
	dropped int
}

func (c *connections) init(limit int) {
	c.limit = limit
	c.open = map[net.Conn]*linked.Element{}
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if wasOpen := c.forget(conn); !wasOpen && state != http.StateNew {
		return // it was dropped
	}
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.waiting.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	}
	if len(c.open) > c.limit {
		c.drop(c.longestWaiting())
	}
}

// longestWaiting returns the new one if every other has a request. A Redis client's stays in the list while it has one.
func (c *connections) longestWaiting() net.Conn {
	place := c.waiting.Front()
	for place.Next() != nil {
		if conn, ok := place.Value.(*resp.Conn); !ok || !conn.IsBusy() {
			break
		}
		place = place.Next()
	}
	return place.Value.(net.Conn)
}

func (c *connections) forget(conn net.Conn) (wasOpen bool) {
	place, wasOpen := c.open[conn]
	if place != nil {
		c.waiting.Remove(place)
	}
	delete(c.open, conn)
	return wasOpen
}

func (c *connections) drop(conn net.Conn) {
	c.forget(conn)
	c.dropped++
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn() // its own Close writes to the client, which may not be reading
	}
	_ = conn.Close()
}

func (c *connections) count() (open, dropped int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open), c.dropped
}
