package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/resp"
	"github.com/cistern/cistern/tools/server/internal/settings"
)

const defaultSeparator = ":"

// RedisKeys is the form of a table's keys for Redis clients: a prefix, and the key's values with a separator between them.
type RedisKeys struct {
	// Prefix is the table's name and ":" if it is nil. It may not start with another table's.
	Prefix *string
	// Separator is ":" if it is empty.
	Separator string
}

func (t *TableConfig) keyPrefix() string {
	if t.Keys.Prefix != nil {
		return *t.Keys.Prefix
	}
	return t.Name + defaultSeparator
}

func (t *TableConfig) keySeparator() string { return cmp.Or(t.Keys.Separator, defaultSeparator) }

// checkPrefixes makes sure that no key fits two tables. If the longer prefix won, it would hide the other table's rows.
func (c *Config) checkPrefixes() error {
	for i := range c.Tables {
		t := &c.Tables[i]
		for j := range c.Tables[:i] {
			earlier := &c.Tables[j]
			ours := t.keyPrefix()
			theirs := earlier.keyPrefix()
			if strings.HasPrefix(ours, theirs) || strings.HasPrefix(theirs, ours) {
				return at(t.Origin, errs.Invalid("a Redis key could fit both %q, whose prefix is %q, and %q, whose prefix is %q: "+
					"no prefix may start with another", earlier.Name, theirs, t.Name, ours))
			}
		}
	}
	return nil
}

// serveRESP does nothing if the listener is nil. stop closes it, and gives the commands under way some time to finish.
func (s *Server) serveRESP(listener net.Listener, secure *tls.Config) (stop func(drain time.Duration)) {
	if listener == nil {
		return func(time.Duration) {}
	}
	if secure != nil {
		secure = secure.Clone()
		secure.NextProtos = nil // those are HTTP's
	}
	front := resp.New(s.life, resp.Config{
		Settings:      &s.settings,
		Limits:        s.limits,
		ClientTimeout: s.config.ClientTimeout,
		TLS:           secure,
		Track:         func(conn *resp.Conn, event resp.Event) { s.connections.track(conn, connStates[event]) },
		Observe:       s.observeCommands,
		Report:        s.logCommand,
	})
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		front.Serve(listener)
	}()
	return func(drain time.Duration) {
		_ = listener.Close() // it may be closed already
		<-accepting
		if !front.Shutdown(drain) {
			s.log.Warn("cut off the Redis commands that did not finish in time")
		}
	}
}

var connStates = [...]http.ConnState{
	resp.Opened: http.StateNew,
	resp.Used:   http.StateIdle,
	resp.Closed: http.StateClosed,
}

func (s *Server) observeCommands(route string, t *settings.Table, err error, took time.Duration, count int) {
	outcome := outcomeOK
	switch {
	case err == nil:
	case errors.Is(err, resp.ErrClientGone):
		outcome = "client_gone"
	default:
		outcome = string(wire.ErrorOf(err).Code)
	}
	observer := s.metrics.observer(route, t, outcome)
	seconds := took.Seconds()
	for range count {
		observer.Observe(seconds)
	}
}

func (s *Server) logCommand(f resp.Failure) {
	sent := wire.ErrorOf(f.Err)
	level := slog.LevelDebug
	switch {
	case isUnexpected(sent.Status(), f.Err):
		level = slog.LevelError
	case f.CutShort:
		level = slog.LevelWarn
	}
	message := forLog(f.Err)
	if errors.Is(f.Err, errs.ErrNoTable) { // it quotes the key
		message = string(sent.Code)
	}
	s.log.LogAttrs(context.Background(), level, "command failed",
		slog.String("request_id", strconv.Itoa(f.Connection)), slog.String("token", f.Token),
		slog.String("route", f.Route), slog.String("table", f.Table), slog.String("client", f.Client.String()),
		slog.Bool("cut_short", f.CutShort), slog.String("error", message))
}
