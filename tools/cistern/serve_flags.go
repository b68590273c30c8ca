package main

import (
	"context"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

func addServeFlags(cmd *cobra.Command) *serving {
	s := &serving{cacheBytes: server.DefaultCacheBytes, stores: map[[2]string]store.Store{}}
	flags := cmd.Flags()
	flags.StringVar(&s.file, "config", "", "read tables, tokens and settings from `FILE`, and again at SIGHUP")
	flags.StringVar(&s.address, "listen", defaultAddress, "listen on `HOST:PORT`; with no host, on every address")
	flags.StringVar(&s.respAddress, "resp", "", "answer Redis clients too, on `HOST:PORT`")
	flags.BoolVar(&s.config.Anonymous, "anonymous", false, "let other machines read with no token")
	flags.StringSliceVar(&s.config.Hosts, "allow-host", nil, "answer to the host `NAME`, besides localhost; may be repeated")
	flags.StringVar(&s.certificate, "tls-cert", "", "serve HTTPS, with the PEM certificate chain in `FILE`, which SIGHUP reads again")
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
		s.arguments = append(s.arguments, servedTable{server.TableConfig{Name: name}, url})
	}
	switch {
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
	s.config.Cache = reader.NewCache(s.cacheBytes)
	s.config.Reload = func(context.Context) (server.Settings, error) { return s.reread(cmd) }
	settings, err := s.settingsOf(cmd.Context(), &s.first, s.certificate, s.key)
	s.config.Use(settings)
	return err
}
