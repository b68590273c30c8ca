package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
)

const versionHeader = "Cistern-Version"

// The codes of refusals that the Go client never has to tell apart.
const (
	codeNoRoute       wire.Code = "no_route"
	codeNoRow         wire.Code = "no_row"
	codeForbidden     wire.Code = "forbidden"
	codeNotAcceptable wire.Code = "not_acceptable"
)

// statusClientGone is only logged and counted. The number is nginx's.
const statusClientGone = 499

// refusal is an error with a status of its own.
type refusal struct {
	body   *wire.Error
	status int
}

func refuse(status int, code wire.Code, format string, args ...any) error {
	return &refusal{&wire.Error{Message: fmt.Sprintf(format, args...), Code: code}, status}
}

func (r *refusal) Error() string { return r.body.Message }
func (r *refusal) Unwrap() error { return r.body }

func statusOf(r *http.Request, err error) int {
	if err == nil {
		return http.StatusOK
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	if errors.Is(r.Context().Err(), context.Canceled) {
		return statusClientGone
	}
	return wire.ErrorOf(err).Status()
}

// sendJSON sends a value with the status 200.
func (s *Server) sendJSON(w http.ResponseWriter, value any) error {
	return s.sendJSONAs(w, http.StatusOK, value)
}

func (s *Server) sendJSONAs(w http.ResponseWriter, status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.send(w, status, typeJSON, append(body, '\n'))
}

func (s *Server) send(w http.ResponseWriter, status int, contentType string, body []byte) error {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	out := s.newStream(w, contentType)
	out.status = status
	_, err := out.Write(body)
	return out.end(err)
}

// sendError does not return if the reply has begun: it cuts the connection, so that no client takes a part for the whole.
func (s *Server) sendError(w http.ResponseWriter, r *http.Request, err error) {
	status, level := statusOf(r, err), slog.LevelDebug
	_, begun := errors.AsType[cutShort](err)
	// A table that is not open has been logged once, and need not be for each request.
	_, known := errors.AsType[notOpen](err)
	if _, refused := errors.AsType[*refusal](err); !known && !refused && (status >= http.StatusInternalServerError || status == http.StatusGone) {
		level = slog.LevelError
	} else if begun && r.Context().Err() == nil {
		level = slog.LevelWarn
	}
	// The query and the body hold keys, and the headers tokens, so neither is logged.
	s.log.LogAttrs(r.Context(), level, "request failed", slog.String("route", r.Pattern), slog.String("table", r.PathValue("table")),
		slog.String("client", r.RemoteAddr), slog.Int("status", status), slog.Bool("cut_short", begun), slog.String("error", forLog(err)))
	if begun {
		panic(http.ErrAbortHandler)
	}
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="cistern"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = s.sendJSONAs(w, status, wire.ErrorOf(err)) // there is no one left to tell
}

// forLog gives only the code of an error that may quote a key or a value: a log outlives their erasure.
func forLog(err error) string {
	if errors.Is(err, errs.ErrInvalid) {
		return string(wire.ErrorOf(err).Code)
	}
	return err.Error()
}
