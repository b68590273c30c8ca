package server

import (
	"errors"
	"log/slog"
	"net/http"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// sendError does not return if the reply has begun: it cuts the connection, so that no client takes a part for the whole.
func (s *Server) sendError(w http.ResponseWriter, r *http.Request, grant *access.Grant, err error) {
	var token string
	if grant != nil {
		token = grant.Name
	}
	status := web.StatusOf(r, err)
	begun := web.IsCutShort(err)
	// The query and the body hold keys, and the headers tokens, so neither is logged.
	s.log.LogAttrs(r.Context(), levelOf(r, status, err), "request failed",
		slog.String("request_id", web.RequestID(w)), slog.String("token", token),
		slog.String("route", r.Pattern), slog.String("table", r.PathValue("table")), slog.String("client", r.RemoteAddr),
		slog.Int("status", status), slog.Bool("cut_short", begun), slog.String("error", forLog(err)))
	if begun {
		panic(http.ErrAbortHandler)
	}
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="cistern"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = s.replier.SendJSONAs(w, status, wire.ErrorOf(err)) // there is no one left to tell
}

func levelOf(r *http.Request, status int, err error) slog.Level {
	switch {
	case isUnexpected(status, err):
		return slog.LevelError
	case web.IsCutShort(err) && r.Context().Err() == nil:
		return slog.LevelWarn
	default:
		return slog.LevelDebug
	}
}

// isUnexpected leaves out a table that is not open, which has been logged once, and need not be for each request.
func isUnexpected(status int, err error) bool {
	return wire.IsServerFault(status) && !wire.IsRefusal(err) && !tables.IsNotOpen(err)
}

// forLog gives only the code of an error that may quote a key or a value: a log outlives their erasure.
func forLog(err error) string {
	if errors.Is(err, errs.ErrInvalid) {
		return string(wire.ErrorOf(err).Code)
	}
	return err.Error()
}
