// Package web is what the server's HTTP front ends share: the shape of a route, the reading of requests, and replies
// that a slow client cannot hold for ever.
package web

import (
	"net/http"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// Route is one entry of the server's table of routes.
type Route struct {
	// Pattern is http.ServeMux's. If it has a {table}, Handle is given that table, which may not be open.
	Pattern string
	Access  Access
	Weight  Weight
	Handle  Handler
	// NeedsCaller lets Handle use CallerOf, at the cost of a copy of each request.
	NeedsCaller bool
}

// NewRoute returns a Route.
func NewRoute(pattern string, access Access, weight Weight, handle Handler) Route {
	return Route{Pattern: pattern, Access: access, Weight: weight, Handle: handle}
}

// WithCaller returns the route, with NeedsCaller set. Every Admin route has that anyway.
func (rt Route) WithCaller() Route {
	rt.NeedsCaller = true
	return rt
}

// A Handler sends a reply or returns an error, which is sent as a wire.Error.
type Handler func(w http.ResponseWriter, r *http.Request, t *tables.Table) error

// Access is what a route needs of its caller.
type Access uint8

// The kinds of access.
const (
	Anyone  Access = iota // it shows nothing of any table
	Reader                // a token that reads the {table}, or with none any token; it shows only what that one reads
	Monitor               // a token that sees the metrics
	Admin                 // an admin token
)

// Weight says which limit a route's requests count against.
type Weight uint8

// The weights.
const (
	Free  Weight = iota // it answers under any load, from memory
	Light               // it is short and small, unless its body is large
	Heavy               // it may take long, or hold megabytes
	Scan                // it is heavy, but in blocks it starts light, since the Go client can go on after a refusal
)

// HasLargeBody reports whether a request is heavy, whatever its route.
func HasLargeBody(r *http.Request) bool {
	return r.ContentLength > wire.LightBodyBytes || r.ContentLength < 0
}

// Header is r.Header.Get for a name that is already canonical.
func Header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
