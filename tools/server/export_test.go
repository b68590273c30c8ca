package server

import (
	"github.com/cistern/cistern/tools/server/internal/web"
)

// Route is what the tests see of an entry in the table of routes.
type Route struct {
	Pattern     string
	Open, Admin bool
}

func (s *Server) Routes() (routes []Route) {
	for _, rt := range s.routes() {
		routes = append(routes, Route{rt.Pattern, rt.Access == web.Anyone, rt.Access == web.Admin})
	}
	return routes
}

// Busy returns how many reads have been admitted and have not ended.
func (s *Server) Busy() int {
	requests, _ := s.limits.Requests.Load()
	scans, _ := s.limits.Scans.Load()
	return int(requests + scans)
}

// Connections returns how many are open.
func (s *Server) Connections() int {
	open, _ := s.connections.count()
	return open
}
