package main

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/tools/server"
)

const (
	adminTokenVariable = "CISTERN_ADMIN_TOKEN"
	readTokenVariable  = "CISTERN_READ_TOKEN"
	defaultAddress     = "127.0.0.1:7070"
	// Together they are under the 30 seconds that Kubernetes allows by default.
	defaultNotice = 5 * time.Second
	defaultDrain  = 20 * time.Second
)

// serving is the settings of a server.
type serving struct {
	config    server.Config
	listening server.Listening
	tables    []servedTable

	file, address, mirror string
	certificate, key      string
	cacheBytes            int64
	logLevel              slog.Level
	logFormat             logFormat
}

// servedTable is a table whose store is yet to be found.
type servedTable struct {
	server.TableConfig
	url string
}

type logFormat uint8

const (
	jsonLog logFormat = iota
	textLog
)

func newServe(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve NAME=TABLE... | --config FILE",
		Short: "Serve tables over HTTP, with an admin UI",
		Long: `Serve each TABLE at /tables/NAME, and follow its new versions. One that cannot be opened is tried again,
and does not stop the others. The admin UI is at /, and /openapi.yaml describes the routes.

Changes need the token in ` + adminTokenVariable + `; if that is unset, one is made and printed. Reads need
the token in ` + readTokenVariable + ` if it is set, as it must be on any address but loopback.

A --config file is YAML or JSON. It has "tables", and any flag by its name. Flags override it.`,
		Example: `  cistern serve roads=s3://maps/roads trips=./trips
  curl 'localhost:7070/tables/roads/get?key=42'
  ` + readTokenVariable + `=... cistern serve --config cistern.yaml --listen :7070`,
	}
	s := addServeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.settle(cmd, args); err != nil {
			return err
		}
		s.config.Logger = s.newLogger(c)
		if url := chosenRedis(cmd); url != "" {
			redis, err := rediscache.Open(url)
			if err != nil {
				return err
			}
			defer closeQuietly(redis)
			s.config.Redis = redis
		}
		return interruptibly(cmd.Context(), func(ctx context.Context) error { return s.run(ctx, c, cmd.Flag("shutdown-notice").Changed) })
	}
	return cmd
}

func addServeFlags(cmd *cobra.Command) *serving {
	s, flags := &serving{cacheBytes: server.DefaultCacheBytes}, cmd.Flags()
	flags.StringVar(&s.file, "config", "", "read tables and settings from `FILE`")
	flags.StringVar(&s.address, "listen", defaultAddress, "listen on `HOST:PORT`; with no host, on every address")
	flags.BoolVar(&s.config.Anonymous, "anonymous", false, "let other machines read with no token")
	flags.StringSliceVar(&s.config.Hosts, "allow-host", nil, "answer to the host `NAME`, besides localhost; may be repeated")
	flags.StringVar(&s.certificate, "tls-cert", "", "serve HTTPS, with the PEM certificate chain in `FILE`")
	flags.StringVar(&s.key, "tls-key", "", "take its private key from `FILE`")
	flags.Func("cache", "keep up to `SIZE` of all the tables in memory (default "+size(s.cacheBytes)+")", sizeInto(&s.cacheBytes))
	addRedisFlag(cmd, "read S3 through")
	flags.StringVar(&s.mirror, "mirror", "", "copy each table on S3 to `DIR`/NAME, and read it from there")
	flags.DurationVar(&s.config.Poll, "poll", server.DefaultPoll, "look for new versions every `PERIOD`")
	flags.IntVar(&s.config.MaxRequests, "max-requests", server.DefaultMaxRequests, "refuse more than `N` gets and small requests at a time")
	flags.IntVar(&s.config.MaxScans, "max-scans", server.DefaultMaxScans, "refuse more than `N` scans and large batches at a time")
	flags.DurationVar(&s.config.ClientTimeout, "client-timeout", server.DefaultClientTimeout, "drop a client that stalls for `PERIOD`")
	flags.DurationVar(&s.listening.Notice, "shutdown-notice", 0, "at a signal, fail /readyz but go on for `PERIOD` (default "+defaultNotice.String()+", or 0s on loopback)")
	flags.DurationVar(&s.listening.Drain, "shutdown-timeout", defaultDrain, "then give requests `PERIOD` to finish")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "log from `LEVEL` up: debug, info, warn or error")
	addChoice(cmd, &s.logFormat, "log-format", "log in `FORMAT`", "json", "text")
	completeChoices(cmd, "log-level", "debug", "info", "warn", "error")
	for _, flag := range pathSettings {
		completeFlag(cmd, flag, completeFiles)
	}
	return s
}

// settle completes the configuration from the file, the arguments and the environment.
func (s *serving) settle(cmd *cobra.Command, args []string) error {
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
	case min(s.config.MaxRequests, s.config.MaxScans) < 1 || min(s.config.Poll, s.config.ClientTimeout) <= 0:
		return errs.Invalid("--max-requests, --max-scans, --poll and --client-timeout must be above zero")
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
	s.config.AdminToken, s.config.ReadToken = strings.TrimSpace(os.Getenv(adminTokenVariable)), strings.TrimSpace(os.Getenv(readTokenVariable))
	return s.loadCertificate()
}

func (s *serving) loadCertificate() error {
	if s.certificate == "" && s.key == "" {
		return nil
	} else if s.certificate == "" || s.key == "" {
		return errs.Invalid("HTTPS needs both --tls-cert and --tls-key")
	}
	pair, err := tls.LoadX509KeyPair(s.certificate, s.key)
	if err != nil {
		return errs.Invalid("--tls-cert and --tls-key: %w", err)
	}
	s.listening.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	return nil
}

func (s *serving) newLogger(c *console) *slog.Logger {
	to, options := discreetWriter{c.stderr, c.secrets}, &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == textLog {
		return slog.New(slog.NewTextHandler(to, options))
	}
	return slog.New(slog.NewJSONHandler(to, options))
}

// resolve finds the one address to listen on, so that what is judged to be loopback is what is used.
func resolve(address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, errs.Invalid("--listen is %q, but must be this machine's HOST:PORT, such as %s", address, defaultAddress)
	}
	return resolved, nil
}

func (s *serving) run(ctx context.Context, c *console, noticeGiven bool) error {
	address, err := resolve(s.address)
	if err != nil {
		return err
	}
	if s.config.Exposed = !address.IP.IsLoopback(); s.config.Exposed && !noticeGiven {
		s.listening.Notice = defaultNotice
	}
	var madeToken string
	if s.config.AdminToken == "" {
		madeToken = rand.Text()
		s.config.AdminToken = madeToken
	}
	return runServer(ctx, s.config, address, s.listening, func(url string) {
		c.printf("Serving %s at %s", count(len(s.tables), "table"), url)
		if madeToken != "" {
			c.printf("Admin token: %s", madeToken)
		}
		if s.config.Exposed && s.listening.TLS == nil {
			s.config.Logger.Warn("tokens and rows cross the network unencrypted: pass --tls-cert and --tls-key, or put a proxy in front")
		}
	})
}

// runServer serves until ctx ends. It calls started once it is listening.
func runServer(ctx context.Context, config server.Config, address *net.TCPAddr, options server.Listening, started func(url string)) error {
	s, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	defer closeQuietly(s)
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return errs.Invalid("%w: choose another with --listen", err)
	}
	url := "http://" + listener.Addr().String()
	if options.TLS != nil {
		url = "https://" + listener.Addr().String()
	}
	started(url)
	return s.Serve(ctx, listener, options)
}
