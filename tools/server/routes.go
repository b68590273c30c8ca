package server

import (
	"net/http"
	"strings"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/blocks"
	"github.com/cistern/cistern/tools/server/internal/reads"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

func (s *Server) routes() []web.Route {
	read := &reads.API{Replier: s.replier, Limits: s.limits, MaxSpoolBytes: 4 * s.config.MaxReadBytes}
	frames := &blocks.API{Replier: s.replier, Limits: s.limits}
	return append([]web.Route{
		web.NewRoute("GET /healthz", web.Anyone, web.Free, s.health),
		web.NewRoute("GET /readyz", web.Anyone, web.Free, s.readiness),
		web.NewRoute("GET /metrics", web.Monitor, web.Free, s.sendMetrics),
		web.NewRoute("GET /openapi.yaml", web.Anyone, web.Free, s.sendOpenAPI),
		web.NewRoute("POST /reload", web.Admin, web.Light, s.reloadOnRequest),
		web.NewRoute("GET /groups", web.Reader, web.Light, s.listGroups).WithCaller(),
		web.NewRoute("GET /tables", web.Reader, web.Light, s.listTables).WithCaller(),
		web.NewRoute("GET /tables/{table}", web.Reader, web.Light, s.describeTable).WithCaller(),
		web.NewRoute("GET /tables/{table}/get", web.Reader, web.Light, read.Get),
		web.NewRoute("POST /tables/{table}/get", web.Reader, web.Light, frames.Or(read.Batch, wire.Get, wire.Explain)),
		web.NewRoute("GET /tables/{table}/scan", web.Reader, web.Heavy, read.ScanByURL),
		web.NewRoute("GET /tables/{table}/scan.csv", web.Reader, web.Heavy, read.ScanByURL),
		web.NewRoute("GET /tables/{table}/scan.parquet", web.Reader, web.Heavy, read.ScanByURL),
		web.NewRoute("POST /tables/{table}/scan", web.Reader, web.Scan, frames.Or(read.Scan, wire.Scan)),
		web.NewRoute("GET /tables/{table}/explain", web.Reader, web.Light, read.Explain),
		web.NewRoute("GET /tables/{table}/metadata/{object...}", web.Reader, web.Light, frames.Metadata),
	}, s.admin.Routes()...)
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		mux.Handle(rt.Pattern, s.newEndpoint(rt))
	}
	mux.Handle(anyRequest, s.newEndpoint(web.NewRoute(anyRequest, web.Anyone, web.Free, s.noRoute)))
	return mux
}

const anyRequest = "/"

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := s.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyRequest {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return web.Refuse(http.StatusNotFound, web.CodeNoRoute, "no such route: /openapi.yaml lists them")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return web.Refuse(http.StatusMethodNotAllowed, web.CodeNoRoute, "this route takes %s", strings.Join(allowed, " or "))
}
