package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/server"
)

func addServeFlags(cmd *cobra.Command) *serving {
	s := &serving{cacheBytes: server.DefaultCacheBytes}
	flags := cmd.Flags()
	flags.StringVar(&s.file, "config", "", "read tables and settings from `FILE`")
	flags.StringVar(&s.address, "listen", defaultAddress, "listen on `HOST:PORT`; with no host, on every address")
	flags.BoolVar(&s.config.Anonymous, "anonymous", false, "let other machines read with no token")
	flags.StringSliceVar(&s.config.Hosts, "allow-host", nil, "answer to the host `NAME`, besides localhost; may be repeated")
	flags.StringVar(&s.certificate, "tls-cert", "", "serve HTTPS, with the PEM certificate chain in `FILE`")
	flags.StringVar(&s.key, "tls-key", "", "take its private key from `FILE`")
	flags.Func("cache", "keep up to `SIZE` of all the tables in memory (default "+size(s.cacheBytes)+")", sizeInto(&s.cacheBytes))
	flags.StringVar(&s.config.CacheDir, "cache-dir", "", "keep what is read from S3 in `DIR` too, where it outlasts a restart")
	flags.Func("cache-dir-size", "keep up to `SIZE` there, of all the tables (default "+size(server.DefaultCacheDirBytes)+")", sizeInto(&s.config.CacheDirBytes))
	addRedisFlag(cmd, "read S3 through")
	flags.StringVar(&s.mirror, "mirror", "", "copy each table on S3 to `DIR`/NAME, and read it from there")
	flags.DurationVar(&s.config.Poll, "poll", server.DefaultPoll, "look for new versions every `PERIOD`")
	flags.IntVar(&s.config.MaxRequests, "max-requests", server.DefaultMaxRequests, "refuse more than `N` gets and small requests at a time")
	flags.IntVar(&s.config.MaxScans, "max-scans", server.DefaultMaxScans, "refuse more than `N` scans and large batches at a time")
	s.config.MaxReadBytes = server.DefaultMaxReadBytes
	flags.Func("read-memory", "refuse reads that would hold more than `SIZE` in all, beside the cache (default "+size(s.config.MaxReadBytes)+")", sizeInto(&s.config.MaxReadBytes))
	flags.IntVar(&s.config.MaxConnections, "max-connections", server.DefaultMaxConnections, "past `N` connections, close the one that has been idle longest")
	flags.DurationVar(&s.config.ClientTimeout, "client-timeout", server.DefaultClientTimeout, "drop a client that stalls for `PERIOD`")
	flags.DurationVar(&s.listening.Notice, "shutdown-notice", 0, "at a signal, fail /readyz but go on for `PERIOD` (default "+defaultNotice.String()+", or 0s on loopback)")
	flags.DurationVar(&s.listening.Drain, "shutdown-timeout", defaultDrain, "then give requests `PERIOD` to finish")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, info, warn or error")
	addChoice(cmd, &s.logFormat, jsonLog, "log-format", "log in `FORMAT`: %s (default json)", "json", "text")
	completeChoices(cmd, "log-level", "debug", "info", "warn", "error")
	for _, flag := range pathSettings {
		completeFlag(cmd, flag, completeFiles)
	}
	return s
}

// loadSettings completes the configuration from the file, the arguments and the environment.
func (s *serving) loadSettings(cmd *cobra.Command, args []string) error {
	if cmd.Flag("config").Changed {
		if err := s.readFile(cmd.Flags()); err != nil {
			return err
		}
	}
	for _, arg := range args {
		name, url, ok := strings.Cut(arg, "=")
		if !ok {
			return errs.Invalid("%q has no name: write NAME=TABLE, as in roads=s3://maps/roads", arg)
		}
		s.tables = append(s.tables, servedTable{server.TableConfig{Name: name}, url})
	}
	switch {
	case len(s.tables) == 0:
		return errs.Invalid("there are no tables to serve: give NAME=TABLE, or list them in a --config file")
	case min(s.config.MaxRequests, s.config.MaxScans, s.config.MaxConnections) < 1 || min(s.config.Poll, s.config.ClientTimeout) <= 0:
		return errs.Invalid("--max-requests, --max-scans, --max-connections, --poll and --client-timeout must be above zero")
	case s.config.MaxReadBytes < 1<<20:
		return errs.Invalid("--read-memory must be at least 1MiB")
	case s.config.CacheDir == "" && s.config.CacheDirBytes != 0:
		return errs.Invalid("--cache-dir-size needs --cache-dir")
	case s.config.CacheDir != "" && s.mirror != "":
		return errs.Invalid("--mirror copies whole tables, so --cache-dir would never be read: give only one of them")
	case min(s.listening.Notice, s.listening.Drain) < 0:
		return errs.Invalid("--shutdown-notice and --shutdown-timeout cannot be negative")
	}
	for _, t := range s.tables {
		var err error
		if t.Store, err = sdk.Store(cmd.Context(), t.url); err != nil {
			return fmt.Errorf("table %q: %w", t.Name, err)
		}
		if s.mirror != "" && !isDirectory(t.Store) {
			t.MirrorDir = filepath.Join(s.mirror, t.Name)
		}
		s.config.Tables = append(s.config.Tables, t.TableConfig)
	}
	s.config.Cache = reader.NewCache(s.cacheBytes)
	// A secret that comes from a file often ends with a newline.
	s.config.AdminToken = strings.TrimSpace(os.Getenv(adminTokenVariable))
	s.config.ReadToken = strings.TrimSpace(os.Getenv(readTokenVariable))
	return s.loadCertificate()
}

func (s *serving) loadCertificate() error {
	if s.certificate == "" && s.key == "" {
		return nil
	}
	if s.certificate == "" || s.key == "" {
		return errs.Invalid("HTTPS needs both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(s.certificate, s.key)
	if err != nil {
		return errs.Invalid("--tls-cert and --tls-key: %w", err)
	}
	s.listening.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	return nil
}
