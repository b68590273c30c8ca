// Package server serves tables over HTTP, with the routes that change them and the admin UI.
// The manual is docs/server.md.
//
//	route -> Host, origin and token -> table -> admission -> handler, on one snapshot
package server

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/internal/tiers"
)

// Server is an http.Handler, and must be closed.
type Server struct {
	config  Config
	log     *slog.Logger
	mux     *http.ServeMux
	metrics *metrics
	tables  []*table // in the configured order

	requests, scans, changes gate
	readBudget               *tiers.Budget
	connections              connections
	draining                 atomic.Bool

	// life ends with Close, which then waits for background.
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
	s := &Server{config: config, log: config.Logger}
	s.requests.init(config.MaxRequests, "requests")
	s.scans.init(config.MaxScans, "scans and large batches")
	s.changes.init(maxChanges, "changes")
	s.readBudget = newReadBudget(config.MaxReadBytes)
	s.connections.init(config.MaxConnections)
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, c := range config.Tables {
		s.tables = append(s.tables, newTable(s, c))
	}
	s.metrics = newMetrics(s)
	s.mux = s.newMux()
	for _, t := range s.tables {
		s.background.Go(t.run)
		s.background.Go(t.record)
	}
	return s, nil
}

// WaitReady waits until every table has been opened, or has failed to open once.
func (s *Server) WaitReady(ctx context.Context) error {
	for _, t := range s.tables {
		select {
		case <-t.tried:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close ends the background work and closes the tables. Reads under way go on.
func (s *Server) Close() error {
	s.end()
	s.background.Wait()
	return nil
}
