package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/server"
)

// reloadAt reloads at each signal, until ctx ends.
func reloadAt(ctx context.Context, signals <-chan os.Signal, running *server.Server) {
	for {
		select {
		case <-signals:
			_, _ = running.Reload(ctx) // it logs the outcome
		case <-ctx.Done():
			return
		}
	}
}

// reread gives the settings for a reload. The arguments and the environment are as they were.
func (s *serving) reread(cmd *cobra.Command) (server.Settings, error) {
	file := configFile{path: s.file}
	if file.path != "" {
		if err := file.read(cmd.Flags()); err != nil {
			return server.Settings{}, err
		}
	}
	certificate := s.certificate
	key := s.key
	reloadable := map[string]*string{"tls-cert": &certificate, "tls-key": &key}
	var fixed []string
	for _, name := range file.flagsThatDiffer(&s.first) {
		given := file.flag(name)
		path := reloadable[name]
		switch {
		case given == nil:
			fixed = append(fixed, name+" (removed)")
		case path != nil && s.first.flag(name).wasUsed():
			*path = given.values[0]
		default:
			fixed = append(fixed, fmt.Sprintf("%s (line %d)", name, given.line))
		}
	}
	if len(fixed) > 0 {
		return server.Settings{}, errs.Invalid("%s: a reload cannot change %s: undo that, or restart the server", file.path, strings.Join(fixed, ", "))
	}
	return s.settingsOf(cmd.Context(), &file, certificate, key)
}

// settingsOf opens what a file names, and adds the arguments and the environment.
func (s *serving) settingsOf(ctx context.Context, file *configFile, certificate, key string) (settings server.Settings, err error) {
	for _, t := range slices.Concat(file.tables, s.arguments) {
		if err := s.openStore(ctx, &t); err != nil {
			return settings, err
		}
		settings.Tables = append(settings.Tables, t.TableConfig)
	}
	if len(settings.Tables) == 0 {
		return settings, errs.Invalid("there are no tables to serve: give NAME=TABLE, or list them in a --config file")
	}
	settings.Groups = file.groups
	for _, t := range file.tokens {
		if err := t.readSecret(); err != nil {
			return settings, err
		}
		settings.Tokens = append(settings.Tokens, t.TokenConfig)
	}
	// A secret that comes from a file often ends with a newline.
	settings.AdminToken = cmp.Or(strings.TrimSpace(os.Getenv(adminTokenVariable)), s.madeToken)
	settings.ReadToken = strings.TrimSpace(os.Getenv(readTokenVariable))
	settings.Certificate, err = loadCertificate(certificate, key)
	return settings, err
}

func (s *serving) openStore(ctx context.Context, t *servedTable) (err error) {
	id := [2]string{t.Name, t.url}
	t.Store = s.stores[id]
	if t.Store == nil {
		t.Store, err = sdk.Store(ctx, t.url)
	}
	switch {
	case err != nil && t.Origin != "":
		return fmt.Errorf("%s: table %q: %w", t.Origin, t.Name, err)
	case err != nil:
		return fmt.Errorf("table %q: %w", t.Name, err)
	}
	s.stores[id] = t.Store
	if s.mirror != "" && !isDirectory(t.Store) {
		t.MirrorDir = filepath.Join(s.mirror, t.Name)
	}
	return nil
}

// loadCertificate returns nil if neither file is given.
func loadCertificate(certificate, key string) (*tls.Certificate, error) {
	if certificate == "" && key == "" {
		return nil, nil
	}
	if certificate == "" || key == "" {
		return nil, errs.Invalid("HTTPS needs both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(certificate, key)
	if err != nil {
		return nil, errs.Invalid("--tls-cert %s and --tls-key %s: %w", certificate, key, err)
	}
	return &pair, nil
}
