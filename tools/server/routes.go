package server

import (
	"net/http"
	"strings"

	"github.com/cistern/cistern/internal/wire"
)

// route is one entry of the server's only table of routes.
type route struct {
	// pattern is http.ServeMux's. If it has a {table}, handle is given that table, which may not be open.
	pattern string
	access  access
	weight  weight
	handle  handler
}

// A handler sends a reply or returns an error, which is sent as a wire.Error.
type handler func(w http.ResponseWriter, r *http.Request, t *table) error

func (s *Server) routes() []route {
	return append([]route{
		{"GET /healthz", accessOpen, weightNone, s.health},
		{"GET /readyz", accessOpen, weightNone, s.readiness},
		{"GET /metrics", accessRead, weightNone, s.sendMetrics},
		{"GET /openapi.yaml", accessOpen, weightNone, s.sendOpenAPI},
		{"GET /tables", accessRead, weightLight, s.listTables},
		{"GET /tables/{table}", accessRead, weightLight, s.describeTable},
		{"GET /tables/{table}/get", accessRead, weightLight, s.get},
		{"POST /tables/{table}/get", accessRead, weightLight, s.orBlocks(s.getBatch, wire.Get, wire.Explain)},
		{"POST /tables/{table}/scan", accessRead, weightScan, s.orBlocks(s.scan, wire.Scan)},
		{"GET /tables/{table}/explain", accessRead, weightLight, s.explain},
		{"GET /tables/{table}/metadata/{object...}", accessRead, weightLight, s.sendMetadata},
	}, s.adminRoutes()...)
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.Handle(rt.pattern, s.newEndpoint(rt))
	}
	mux.Handle(anyRequest, s.newEndpoint(route{anyRequest, accessOpen, weightNone, s.noRoute}))
	return mux
}

const anyRequest = "/"

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request, _ *table) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyRequest {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return refuse(http.StatusNotFound, codeNoRoute, "no such route: /openapi.yaml lists them")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return refuse(http.StatusMethodNotAllowed, codeNoRoute, "this route takes %s", strings.Join(allowed, " or "))
}
