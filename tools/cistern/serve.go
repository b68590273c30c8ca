package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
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
	// arguments are the NAME=TABLE ones, and first is what the file had at the start.
	arguments []servedTable
	first     configFile
	// stores has each one that has been opened, since a reload keeps a table warm only if its store is the same.
	stores map[[2]string]store.Store
	// madeToken is the admin's, if the start found none.
	madeToken string

	address, respAddress string
	file, mirror         string
	certificate, key     string
	cacheBytes           int64
	logLevel             slog.Level
	logFormat            logFormat
}

// servedTable is a table whose store has not been opened yet.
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
With --resp, Redis clients can read the same tables, by keys such as NAME:42.

Changes need the token in ` + adminTokenVariable + `; with no admin token, one is made and printed. Reads need
a token if ` + readTokenVariable + ` is set or the file has "tokens", as it must be on any address but loopback.

A --config file is YAML or JSON. It has "tables", "groups" of those that are to serve one edition, "tokens" that
each read some tables or only the metrics, and any flag by its name. Flags override it.

SIGHUP, or POST /reload with an admin token, reads the tables, groups, tokens and certificate again. If anything
is wrong, or another setting has changed, the reload is refused and the log says why.`,
		Example: `  cistern serve roads=s3://maps/roads trips=./trips
  curl 'localhost:7070/tables/roads/get?key=42'
  ` + readTokenVariable + `=... cistern serve --config cistern.yaml --listen :7070`,
	}
	s := addServeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.loadSettings(cmd, args); err != nil {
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
		return interruptibly(cmd.Context(), func(ctx context.Context) error { return s.serve(ctx, c, cmd.Flag("shutdown-notice").Changed) })
	}
	return cmd
}

func (s *serving) newLogger(c *console) *slog.Logger {
	to := redactingWriter{c.stderr, c.secrets}
	options := &slog.HandlerOptions{Level: s.logLevel}
	if s.logFormat == textLog {
		return slog.New(slog.NewTextHandler(to, options))
	}
	return slog.New(slog.NewJSONHandler(to, options))
}

func (s *serving) serve(ctx context.Context, c *console, noticeGiven bool) error {
	at, err := resolve(s.address, s.respAddress)
	if err != nil {
		return err
	}
	s.config.Exposed = at.areExposed()
	if s.config.Exposed && !noticeGiven {
		s.listening.Notice = defaultNotice
	}
	if s.config.AdminToken == "" && !slices.ContainsFunc(s.config.Tokens, func(t server.TokenConfig) bool { return t.Admin }) {
		s.madeToken = rand.Text()
		s.config.AdminToken = s.madeToken
	}
	// From here on SIGHUP, which a closed terminal sends too, does not end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	return listenAndServe(ctx, s.config, at, s.listening, func(running *server.Server, urls serverURLs) {
		go reloadAt(ctx, hangups, running)
		c.printf("Serving %s at %s", count(len(s.config.Tables), "table"), urls.http)
		if urls.redis != "" {
			c.printf("Redis clients can connect to %s", urls.redis)
		}
		if s.madeToken != "" {
			c.printf("Admin token: %s", s.madeToken)
		}
		if s.config.Exposed && s.config.Certificate == nil {
			s.config.Logger.Warn("tokens and rows cross the network unencrypted: pass --tls-cert and --tls-key, or put a proxy in front")
		}
	})
}
