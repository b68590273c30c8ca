package server

import (
	"errors"
	"net/http"

	"github.com/cistern/cistern/internal/wire"
)

type healthy struct {
	Status string `json:"status"`
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request, _ *table) error {
	return s.sendJSON(w, healthy{"ok"})
}

// readiness passes over a broken or stale table, unless it is Required: it is likely broken for every server, and
// taking them all out of service would stop the other tables too. Anyone may ask, so it names none.
func (s *Server) readiness(w http.ResponseWriter, _ *http.Request, _ *table) error {
	if reason := s.whyNotReady(); reason != "" {
		return refuse(http.StatusServiceUnavailable, wire.Unavailable, "%s", reason)
	}
	return s.sendJSON(w, healthy{"ready"})
}

func (s *Server) whyNotReady() string {
	if s.draining.Load() {
		return errClosed.Error()
	}
	reason := "no table is open"
	for _, t := range s.tables {
		switch _, err := t.handle(); {
		case err == nil:
			reason = ""
		case errors.Is(err, errOpening):
			return "the tables are being opened"
		case t.config.Required:
			return "a required table is not open"
		}
	}
	return reason
}
