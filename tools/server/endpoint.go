package server

import (
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
)

// endpoint is a route, with all that every request goes through.
type endpoint struct {
	route
	server *Server
	// targets has each table by its name. It is nil if the route names none.
	targets map[string]*target
	noTable *target
}

// target is what a request is about.
type target struct {
	table *table
	timer *timer
}

func (s *Server) newEndpoint(rt route) *endpoint {
	e := &endpoint{route: rt, server: s, noTable: &target{timer: s.metrics.newTimer(rt.pattern, "")}}
	if strings.Contains(rt.pattern, "{table}") {
		e.targets = map[string]*target{}
		for _, t := range s.tables {
			e.targets[t.name] = &target{t, s.metrics.newTimer(rt.pattern, t.name)}
		}
	}
	return e
}

// epoch lets a request read only the monotonic clock, which takes half as long as time.Now.
var epoch = time.Now()

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, about := time.Since(epoch), e.noTable
	if named := e.targets[r.PathValue("table")]; named != nil {
		about = named
	}
	err := e.serve(w, r, about.table)
	about.timer.observe(r, err, time.Since(epoch)-began)
	if err != nil {
		e.server.sendError(w, r, err)
	}
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, t *table) (err error) {
	switch err := e.server.authorize(r, e.access); {
	case err != nil:
		return err
	case e.targets != nil && t == nil:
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
	defer func() {
		if cause := recover(); cause != nil { // the reply may have begun, and only the log is to get the stack
			err = cutShort{fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	return e.handle(w, r, t)
}

func noSuchTable(name string) error {
	return refuse(http.StatusNotFound, wire.ErrorOf(errs.ErrNoTable).Code, "this server has no table named %.140q", name)
}
