package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// newTableWait is how long a reload waits for a table that is new, and is not required.
const newTableWait = 2 * time.Second

// Settings are the fields of Config that a reload replaces, all at once. A table stays open, with all that is cached of
// it, if it has the same Name, MirrorDir and Store, as compared by ==.
type Settings struct {
	Tables                []TableConfig
	Groups                []GroupConfig
	Tokens                []TokenConfig
	AdminToken, ReadToken string
	Certificate           *tls.Certificate
}

// Use sets those fields.
func (c *Config) Use(s Settings) {
	c.Tables = s.Tables
	c.Groups = s.Groups
	c.Tokens = s.Tokens
	c.AdminToken = s.AdminToken
	c.ReadToken = s.ReadToken
	c.Certificate = s.Certificate
}

// Reloaded names the tables that a reload has affected.
type Reloaded struct {
	Added   []string `json:"added"`
	Removed []string `json:"removed"`
	// Changed ones have another store, version or group, or are in a group with one that has.
	Changed []string `json:"changed"`
	// NotOpen ones are tried again, as at a start. None was being served before.
	NotOpen []string `json:"not_open"`
}

// Reload puts in force the settings that Config.Reload gives, once the tables that they need have been tried. If it
// fails, nothing has changed. Requests under way end under the settings that they began with.
func (s *Server) Reload(ctx context.Context) (Reloaded, error) { return s.reload(ctx, s.log) }

func (s *Server) reloadOnRequest(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	if _, err := web.QueryOf(r); err != nil {
		return err
	}
	if err := web.ReadJSON(w, r, &struct{}{}); err != nil {
		return err
	}
	result, err := s.reload(r.Context(), web.LogOf(w, r, s.log))
	if err != nil {
		return err
	}
	return s.replier.SendJSON(w, result)
}

func (s *Server) reload(ctx context.Context, log *slog.Logger) (Reloaded, error) {
	select {
	case s.reloading <- struct{}{}:
		defer func() { <-s.reloading }()
	case <-ctx.Done():
		return Reloaded{}, ctx.Err()
	}
	began := time.Now()
	result, err := s.replaceSettings(ctx)
	s.wasReloadRefused.Store(err != nil)
	if err != nil {
		log.Error("reload refused, and the old settings stay", "error", err)
		return Reloaded{}, err
	}
	s.reloads.Add(1)
	log.Info("reloaded", "added", result.Added, "removed", result.Removed, "changed", result.Changed, "not_open", result.NotOpen,
		"took", time.Since(began).String())
	return result, nil
}

func (s *Server) replaceSettings(ctx context.Context) (Reloaded, error) {
	if s.life.Err() != nil {
		return Reloaded{}, tables.ErrShutDown
	}
	old := s.settings.Hold()
	defer old.Release()
	config, err := s.nextConfig(ctx, old)
	if err != nil {
		return Reloaded{}, err
	}
	next, added := s.newSettings(config, old)
	for _, g := range added {
		g.Retain()
		defer g.Release() // which closes it, unless the settings have been replaced
		s.background.Go(g.Maintain)
	}
	if err := awaitAdded(ctx, added, old, next); err != nil {
		return Reloaded{}, err
	}
	for i, t := range next.Tables {
		if err := checkReplacement(t, predecessor(t, old)); err != nil {
			return Reloaded{}, at(config.Tables[i].Origin, err)
		}
	}
	for _, t := range next.Tables {
		if replaced := old.Named(t.Name); replaced != nil && replaced.Table != t.Table {
			t.CatchUpWith(ctx, replaced.Table)
		}
	}
	s.settings.Replace(next)
	return compare(old, next), nil
}

// nextConfig applies the rules of a start, with the address and the other fixed settings that the server really has.
func (s *Server) nextConfig(ctx context.Context, old *settings.Settings) (*Config, error) {
	if s.config.Reload == nil {
		return nil, errs.Invalid("this server has no settings to read again")
	}
	loaded, err := s.config.Reload(ctx)
	if err != nil {
		return nil, err
	}
	config := s.config
	config.Use(loaded)
	if err := config.check(); err != nil {
		return nil, err
	}
	switch {
	// On loopback a start would allow it. But a proxy may be in front, and a file that is half written looks the same.
	case old.Tokens.AreNeeded() && !config.tokens().AreNeeded():
		return nil, errs.Invalid("with no token left for readers, anyone could read: keep one or, if that is meant, restart the server")
	case (old.Certificate == nil) != (config.Certificate == nil):
		return nil, errs.Invalid("a reload cannot turn TLS on or off: restart the server")
	}
	return &config, nil
}

// awaitAdded gives up early on the tables that nothing depends on, since the same reload may revoke a token.
func awaitAdded(ctx context.Context, added []*tables.Group, old, next *settings.Settings) error {
	briefly, cancel := context.WithTimeout(ctx, newTableWait)
	defer cancel()
	var needed []*tables.Group
	for _, t := range next.Tables {
		at := slices.IndexFunc(added, func(g *tables.Group) bool { return slices.Contains(g.Tables(), t.Table) })
		if at >= 0 && (t.Required || predecessor(t, old) != nil) {
			needed = append(needed, added[at])
		}
	}
	if err := awaitTried(ctx, needed); err != nil {
		return err
	}
	_ = awaitTried(briefly, added) // the rest go on opening
	return ctx.Err()
}

// predecessor returns the table whose readers another is to take over, by its name or else its Redis keys, or nil.
func predecessor(t *settings.Table, old *settings.Settings) *settings.Table {
	if named := old.Named(t.Name); named != nil {
		return named
	}
	for _, before := range old.Tables {
		if before.KeyPrefix == t.KeyPrefix {
			return before
		}
	}
	return nil
}

// checkReplacement refuses what would fail reads that now succeed, or take every server out of service. old may be nil.
func checkReplacement(t, old *settings.Table) error {
	err := t.Err()
	switch {
	case err == nil:
		return nil
	case old != nil && old.Table != t.Table && old.Err() == nil:
		return errs.Invalid("a table that is being served would be lost: %s", err.Error())
	case t.Required && (old == nil || !old.Required):
		return errs.Invalid("the server would no longer be ready: %s", err.Error())
	default:
		return nil
	}
}

func compare(old, next *settings.Settings) Reloaded {
	result := Reloaded{Added: []string{}, Removed: []string{}, Changed: []string{}, NotOpen: []string{}}
	for _, t := range next.Tables {
		switch before := old.Named(t.Name); {
		case before == nil:
			result.Added = append(result.Added, t.Name)
		case before.Table != t.Table:
			result.Changed = append(result.Changed, t.Name)
		}
		if t.Err() != nil {
			result.NotOpen = append(result.NotOpen, t.Name)
		}
	}
	for _, t := range old.Tables {
		if next.Named(t.Name) == nil {
			result.Removed = append(result.Removed, t.Name)
		}
	}
	return result
}
