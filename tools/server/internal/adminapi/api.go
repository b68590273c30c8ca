// Package adminapi is the HTTP front end for operators: the routes that change a table, those that show its history and
// traffic, and the admin page's files.
package adminapi

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/ui"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const (
	// maxInspections read history, listings, Redis or whole rows at a time, each for at most inspectionTime.
	maxInspections = 8
	inspectionTime = 20 * time.Second
)

// Config is what the API shares with the rest of the server.
type Config struct {
	web.Replier
	Limits *admission.Limits
	// Settings have all the tables, since two names may share a store or entries in Redis.
	Settings *settings.Current
	Redis    *rediscache.Cache
}

// API has the handlers, and the jobs that they have started.
type API struct {
	Config

	mu        sync.Mutex // guards isClosing, and additions to running
	isClosing bool
	running   sync.WaitGroup
}

// New returns an API. Each of its jobs ends with its table's life.
func New(config Config) *API { return &API{Config: config} }

// Wait returns when every job has ended. Call it once the tables' lives have.
func (a *API) Wait() {
	a.mu.Lock()
	a.isClosing = true
	a.mu.Unlock()
	a.running.Wait()
}

// Routes returns them all. Those that only look count as light, with a limit of their own, so that the page works while
// scans fill the server.
func (a *API) Routes() []web.Route {
	inspections := admission.NewGate(maxInspections, "inspections")
	bounded := func(handle web.Handler) web.Handler { return inspecting(inspections, handle) }
	once := new(changeRequests).once
	return []web.Route{
		web.NewRoute("GET /{$}", web.Anyone, web.Free, a.serveUI),
		web.NewRoute("GET /ui/{file...}", web.Anyone, web.Free, a.serveUI),

		web.NewRoute("POST /tables/{table}/publish", web.Admin, web.Light, once(a.publish)),
		web.NewRoute("POST /tables/{table}/rollback", web.Admin, web.Light, once(a.rollback)),
		web.NewRoute("POST /tables/{table}/hold", web.Admin, web.Light, once(a.setHold(true))),
		web.NewRoute("POST /tables/{table}/release", web.Admin, web.Light, once(a.setHold(false))),
		web.NewRoute("POST /tables/{table}/refresh", web.Admin, web.Light, a.refreshTable),
		web.NewRoute("POST /tables/{table}/warm", web.Admin, web.Light, a.warm),
		web.NewRoute("POST /tables/{table}/evict", web.Admin, web.Light, a.evict),
		web.NewRoute("POST /tables/{table}/jobs/{job}/cancel", web.Admin, web.Light, a.cancelJob),

		web.NewRoute("GET /tables/{table}/jobs", web.Reader, web.Light, a.listJobs).WithCaller(),
		web.NewRoute("GET /tables/{table}/jobs/{job}", web.Reader, web.Light, a.describeJob).WithCaller(),
		web.NewRoute("GET /tables/{table}/history", web.Reader, web.Light, bounded(a.history)),
		web.NewRoute("GET /tables/{table}/staged", web.Reader, web.Light, bounded(a.staged)),
		web.NewRoute("GET /tables/{table}/diff", web.Reader, web.Light, bounded(a.diff)),
		web.NewRoute("GET /tables/{table}/diff/rows", web.Reader, web.Heavy, bounded(a.diffRows)),
		web.NewRoute("GET /tables/{table}/redis", web.Reader, web.Light, bounded(a.surveyRedis)).WithCaller(),
		web.NewRoute("GET /tables/{table}/partitions", web.Reader, web.Light, bounded(a.partitions)),
		web.NewRoute("GET /tables/{table}/tiers", web.Reader, web.Light, a.tiers),
		web.NewRoute("GET /tables/{table}/heat", web.Reader, web.Light, a.heat),
		web.NewRoute("GET /tables/{table}/lookup", web.Reader, web.Light, bounded(a.lookUp)),
	}
}

func (a *API) serveUI(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	if !ui.Serve(w, r, r.PathValue("file")) {
		return web.Refuse(http.StatusNotFound, web.CodeNoRoute, "the admin UI has no such file")
	}
	return nil
}

func inspecting(inspections *admission.Gate, handle web.Handler) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, t *tables.Table) error {
		if err := inspections.Enter(); err != nil {
			return err
		}
		defer inspections.Leave()
		ctx, cancel := context.WithTimeout(r.Context(), inspectionTime)
		defer cancel()
		err := handle(w, r.WithContext(ctx), t)
		if !web.IsCutShort(err) && errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return web.Refuse(http.StatusGatewayTimeout, wire.Unavailable, "the store or Redis took over the limit of %s", inspectionTime)
		}
		return err
	}
}
