package server

import (
	"net/http"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
)

// route is one entry of the server's only table of routes.
type route struct {
	// pattern is http.ServeMux's. If it has a {table}, handle is given that table, which may not be open.
	pattern string
	access  access
	weight  weight
	// handle sends a reply or returns an error, which is sent as a wire.Error.
	handle func(w http.ResponseWriter, r *http.Request, t *table) error
}

func (s *Server) routes() []route {
	return append([]route{
		{"GET /healthz", accessOpen, weightNone, s.health},
		{"GET /readyz", accessOpen, weightNone, s.readiness},
		{"GET /tables", accessRead, weightLight, s.listTables},
		{"GET /tables/{table}", accessRead, weightLight, s.describeTable},
	}, s.adminRoutes()...)
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.Handle(rt.pattern, &endpoint{route: rt, server: s, namesTable: strings.Contains(rt.pattern, "{table}")})
	}
	mux.Handle(anyRequest, &endpoint{route: route{anyRequest, accessOpen, weightNone, s.noRoute}, server: s})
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

// endpoint is a route, with all that every request goes through.
type endpoint struct {
	route
	server     *Server
	namesTable bool
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var t *table
	if e.namesTable {
		t = e.server.byName[r.PathValue("table")]
	}
	if err := e.serve(w, r, t); err != nil {
		e.server.sendError(w, r, err)
	}
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, t *table) error {
	switch err := e.server.authorize(r, e.access); {
	case err != nil:
		return err
	case e.namesTable && t == nil:
		return noSuchTable(r.PathValue("table"))
	case r.ContentLength > wire.MaxBodyBytes:
		return errBodyTooLarge
	}
	if gate := e.server.gateFor(&e.route, r); gate != nil {
		if err := gate.enter(); err != nil {
			return err
		}
		defer gate.leave()
	}
	return e.handle(w, r, t)
}

func noSuchTable(name string) error {
	return refuse(http.StatusNotFound, wire.ErrorOf(errs.ErrNoTable).Code, "this server has no table named %.140q", name)
}
