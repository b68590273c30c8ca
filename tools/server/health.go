package server

import (
	"errors"
	"net/http"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

type healthy struct {
	Status string `json:"status"`
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request, _ *tables.Table) error {
	return s.replier.SendJSON(w, healthy{"ok"})
}

// readiness passes over a broken or stale table, unless it is Required: it is likely broken for every server, and
// taking them all out of service would stop the other tables too. Anyone may ask, so it names none.
func (s *Server) readiness(w http.ResponseWriter, _ *http.Request, _ *tables.Table) error {
	if reason := s.whyNotReady(); reason != "" {
		return wire.Refuse(wire.Unavailable, "%s", reason)
	}
	s.wasReady.Store(true)
	return s.replier.SendJSON(w, healthy{"ready"})
}

func (s *Server) whyNotReady() string {
	if s.draining.Load() {
		return tables.ErrShutDown.Error()
	}
	reason := "no table is open"
	now := s.settings.Hold()
	defer now.Release()
	for _, t := range now.Tables {
		err := t.Err()
		switch {
		// Later, every server would wait for the same new version at once.
		case err == nil && t.WaitForMirror && !s.wasReady.Load() && !t.IsMirrored():
			return "a mirror is not complete yet"
		case err == nil:
			reason = ""
		// Later, it is one that a reload has added, at every server at once.
		case errors.Is(err, tables.ErrOpening) && !s.wasReady.Load():
			return "the tables are being opened"
		case t.Required:
			return "a required table is not open"
		}
	}
	return reason
}
