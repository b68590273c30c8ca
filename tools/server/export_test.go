package server

// Route is what the tests see of an entry in the table of routes.
type Route struct {
	Pattern     string
	Open, Admin bool
}

func (s *Server) Routes() (routes []Route) {
	for _, rt := range s.routes() {
		routes = append(routes, Route{rt.pattern, rt.access == accessOpen, rt.access == accessAdmin})
	}
	return routes
}

// Busy returns how many reads have been admitted and have not ended.
func (s *Server) Busy() int { return int(s.requests.inside.Load() + s.scans.inside.Load()) }

// Connections returns how many are open.
func (s *Server) Connections() int {
	open, _ := s.connections.count()
	return open
}
