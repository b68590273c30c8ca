// Package server serves tables over HTTP, with the routes that change them and the admin UI.
// The manual is docs/server.md.
//
//	route -> Host, origin and token -> table -> admission -> a front end's handler, on one version
//
// This package has the configuration, the listener, the routes and metrics. The front ends are packages reads, blocks and
// adminapi. They share packages settings, access, tables and admission, which know no HTTP.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/tools/server/internal/adminapi"
	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// Server is an http.Handler, and must be closed.
type Server struct {
	// config has what the server began with. Of its tables, groups, tokens and certificate, only settings is up to date.
	config   Config
	settings settings.Current
	log      *slog.Logger
	mux      *http.ServeMux
	metrics  *metrics

	disk *diskcache.Handle // nil if there is no cache directory

	limits  *admission.Limits
	replier web.Replier
	admin   *adminapi.API

	connections connections
	draining    atomic.Bool
	wasReady    atomic.Bool

	// reloading admits one reload at a time.
	reloading        chan struct{}
	reloads          atomic.Int64
	wasReloadRefused atomic.Bool

	// life ends with Close, and with it the background work.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// New returns at once, and opens the tables in the background. One that fails is tried again until it opens.
// The server outlives ctx.
func New(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.setDefaults()
	s := &Server{config: config, log: config.Logger, reloading: make(chan struct{}, 1)}
	if err := s.openCacheDir(); err != nil {
		return nil, err
	}
	s.limits = admission.New(config.MaxRequests, config.MaxScans, config.MaxReadBytes)
	s.replier = web.Replier{ClientTimeout: config.ClientTimeout}
	s.connections.init(config.MaxConnections)
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	first, _ := s.newSettings(&config, new(settings.Settings))
	s.settings.Replace(first)
	s.admin = adminapi.New(adminapi.Config{Replier: s.replier, Limits: s.limits, Settings: &s.settings, Redis: config.Redis})
	s.metrics = newMetrics(s)
	s.mux = s.newMux()
	for _, g := range first.Groups {
		s.background.Go(g.Maintain)
	}
	return s, nil
}

// WaitReady waits until every table has been opened, or has failed to open once.
func (s *Server) WaitReady(ctx context.Context) error {
	now := s.settings.Hold()
	defer now.Release()
	return awaitTried(ctx, now.Groups)
}

func awaitTried(ctx context.Context, groups []*tables.Group) error {
	for _, g := range groups {
		select {
		case <-g.Tried():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	web.NameRequest(w, r)
	s.mux.ServeHTTP(w, r)
}

// Close ends the background work and closes the tables. Reads under way go on.
func (s *Server) Close() error {
	s.end()
	s.reloading <- struct{}{} // one that is under way may still add to background
	<-s.reloading
	s.background.Wait()
	s.admin.Wait()
	if s.disk != nil {
		s.disk.Close()
	}
	return nil
}
