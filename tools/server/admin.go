package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/ui"
)

const (
	// maxInspections read history, listings, Redis or whole rows at a time, each for at most inspectionTime.
	maxInspections = 8
	inspectionTime = 20 * time.Second
)

// adminRoutes are the routes that change tables, and those of the admin UI. Those that only look count as light,
// with a limit of their own, so that the page works while scans fill the server.
func (s *Server) adminRoutes() []route {
	inspections := new(gate)
	inspections.init(maxInspections, "inspections")
	bounded := func(handle handler) handler { return inspecting(inspections, handle) }
	once := new(changeRequests).once
	return []route{
		{"GET /{$}", accessOpen, weightNone, s.serveUI},
		{"GET /ui/{file...}", accessOpen, weightNone, s.serveUI},

		{"POST /tables/{table}/publish", accessAdmin, weightLight, once(s.publish)},
		{"POST /tables/{table}/rollback", accessAdmin, weightLight, once(s.rollback)},
		{"POST /tables/{table}/hold", accessAdmin, weightLight, once(s.setHold(true))},
		{"POST /tables/{table}/release", accessAdmin, weightLight, once(s.setHold(false))},
		{"POST /tables/{table}/refresh", accessAdmin, weightLight, s.refreshTable},
		{"POST /tables/{table}/warm", accessAdmin, weightLight, s.warm},
		{"POST /tables/{table}/evict", accessAdmin, weightLight, s.evict},
		{"POST /tables/{table}/jobs/{job}/cancel", accessAdmin, weightLight, s.cancelJob},

		{"GET /tables/{table}/jobs", accessRead, weightLight, s.listJobs},
		{"GET /tables/{table}/jobs/{job}", accessRead, weightLight, s.describeJob},
		{"GET /tables/{table}/history", accessRead, weightLight, bounded(s.history)},
		{"GET /tables/{table}/staged", accessRead, weightLight, bounded(s.staged)},
		{"GET /tables/{table}/diff", accessRead, weightLight, bounded(s.diff)},
		{"GET /tables/{table}/diff/rows", accessRead, weightHeavy, bounded(s.diffRows)},
		{"GET /tables/{table}/redis", accessRead, weightLight, bounded(s.surveyRedis)},
		{"GET /tables/{table}/partitions", accessRead, weightLight, bounded(s.partitions)},
		{"GET /tables/{table}/tiers", accessRead, weightLight, s.tiers},
		{"GET /tables/{table}/heat", accessRead, weightLight, s.heat},
		{"GET /tables/{table}/lookup", accessRead, weightLight, bounded(s.lookUp)},
	}
}

func (s *Server) serveUI(w http.ResponseWriter, r *http.Request, _ *table) error {
	if !ui.Serve(w, r, r.PathValue("file")) {
		return refuse(http.StatusNotFound, codeNoRoute, "the admin UI has no such file")
	}
	return nil
}

func inspecting(inspections *gate, handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request, t *table) error {
		if err := inspections.enter(); err != nil {
			return err
		}
		defer inspections.leave()
		ctx, cancel := context.WithTimeout(r.Context(), inspectionTime)
		defer cancel()
		err := handle(w, r.WithContext(ctx), t)
		if _, begun := errors.AsType[cutShort](err); !begun && errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
			return refuse(http.StatusGatewayTimeout, wire.Unavailable, "the store or Redis took over the limit of %s", inspectionTime)
		}
		return err
	}
}
