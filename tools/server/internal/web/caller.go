package web

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

// Caller is who has sent a request, and the settings that are held until it is answered.
type Caller struct {
	// Grant is nil if the route is for Anyone.
	Grant    *access.Grant
	Settings *settings.Settings
}

type callerKey struct{}

// WithCaller returns a copy of a request, for CallerOf.
func WithCaller(r *http.Request, caller Caller) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), callerKey{}, caller))
}

// CallerOf is only for a route that NeedsCaller.
func CallerOf(r *http.Request) Caller { return r.Context().Value(callerKey{}).(Caller) }

// LogOf returns a log whose lines say which request they are about, and who sent it. The route NeedsCaller.
func LogOf(w http.ResponseWriter, r *http.Request, log *slog.Logger) *slog.Logger {
	return log.With("request_id", RequestID(w), "route", r.Pattern, "client", r.RemoteAddr, "token", CallerOf(r).Grant.Name)
}
