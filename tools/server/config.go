package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// The defaults of Config.
const (
	DefaultCacheBytes     = 1 << 30
	DefaultCacheDirBytes  = diskcache.DefaultBytes
	DefaultMaxReadBytes   = 512 << 20
	DefaultPoll           = time.Second
	DefaultMaxRequests    = 512
	DefaultMaxScans       = 32
	DefaultMaxConnections = 10_000
	DefaultClientTimeout  = 30 * time.Second
)

// Config sets up a Server. Zero values are the defaults, which suit a listener on loopback.
type Config struct {
	Tables []TableConfig
	Groups []GroupConfig

	// AdminToken allows everything. While it is empty, nothing can be changed.
	AdminToken string
	// ReadToken, if set, is needed to read.
	ReadToken string
	// Tokens are accepted beside those two. With any that is not for Admin, every read needs a token.
	Tokens []TokenConfig
	// Certificate, if set, has Serve speak HTTPS. It takes the place of those in Listening.TLS.
	Certificate *tls.Certificate
	// Exposed says that other machines can connect. It needs a ReadToken or Tokens, or else Anonymous.
	Exposed, Anonymous bool
	// Hosts are the names, besides those of loopback, that a request's Host header may have. An Exposed server
	// that lists none takes any.
	Hosts []string

	// Cache and Redis are shared by all the tables. The server does not close Redis.
	Cache *reader.Cache
	Redis *rediscache.Cache
	// CacheDir and CacheDirBytes are those of reader.Options, and are shared too.
	CacheDir      string
	CacheDirBytes int64
	// Poll is how often to look for a new version, or for a table that could not be opened.
	Poll time.Duration

	// MaxRequests bounds the gets and other small requests under way, and MaxScans the scans and large batches.
	MaxRequests, MaxScans int
	// MaxReadBytes bounds the memory that reads under way hold, beside the cache.
	MaxReadBytes int64
	// MaxConnections bounds those of Serve. Past it, the one that has waited longest for a request is closed.
	MaxConnections int
	// ClientTimeout is how long a client may take to send a request, or to accept the next piece of a reply.
	ClientTimeout time.Duration

	// Reload, if set, gives the settings for each Server.Reload. It is called once at a time.
	Reload func(context.Context) (Settings, error)

	Logger *slog.Logger
}

// TableConfig is a table that callers may name.
type TableConfig struct {
	Name  string
	Store store.Store
	// Version and MirrorDir are those of reader.Options.
	Version, MirrorDir string
	// Keys says how Redis clients name its rows.
	Keys RedisKeys
	// Required keeps the server from being ready until this table is open.
	Required bool
	// WaitForMirror is Required, and also keeps the server from first being ready until the mirror is complete.
	WaitForMirror bool
	// Origin, such as a file and line, starts any error about it.
	Origin string
}

// GroupConfig is tables that serve one edition, and move to the next together, as for reader.OpenGroup.
type GroupConfig struct {
	Name string
	// Tables are names from Config.Tables. None is pinned, or in another group.
	Tables []string
	// Origin is as for a table.
	Origin string
}

var (
	// A name needs no escaping in a URL, a metric or a file's path.
	tableName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)
	hostName  = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

func (c *Config) check() error {
	for i, t := range c.Tables {
		if err := c.checkTable(i); err != nil {
			return at(t.Origin, err)
		}
	}
	if err := c.checkPrefixes(); err != nil {
		return err
	}
	groupOf := map[string]string{}
	for i, g := range c.Groups {
		if err := c.checkGroup(i, groupOf); err != nil {
			return at(g.Origin, err)
		}
	}
	for _, host := range c.Hosts {
		if !hostName.MatchString(host) {
			return errs.Invalid("%q is not a host's name: leave out any scheme, port or wildcard", host)
		}
	}
	if c.Poll < 0 || c.MaxRequests < 0 || c.MaxScans < 0 || c.MaxReadBytes < 0 || c.MaxConnections < 0 || c.ClientTimeout < 0 {
		return errs.Invalid("no limit or interval may be negative")
	}
	return c.checkTokens()
}

// at says where the cause of an error is, if that is known.
func at(origin string, err error) error {
	if origin == "" {
		return err
	}
	return errs.Invalid("%s: %s", origin, err.Error())
}

func (c *Config) checkTable(place int) error {
	t := c.Tables[place]
	_, isDir := t.Store.(store.Dir)
	switch {
	case !tableName.MatchString(t.Name):
		return errs.Invalid("%q cannot name a table: use up to 128 letters, digits and _, with . or - after the first", t.Name)
	case c.indexOf(t.Name) < place:
		return errs.Invalid("two tables are named %q", t.Name)
	case t.Store == nil:
		return errs.Invalid("table %q has no store", t.Name)
	case t.WaitForMirror && t.MirrorDir == "" && !isDir:
		return errs.Invalid("table %q is to wait for its mirror, but the server has no directory for mirrors", t.Name)
	}
	return nil
}

// checkGroup adds the group's tables to groupOf.
func (c *Config) checkGroup(place int, groupOf map[string]string) error {
	g := c.Groups[place]
	switch {
	case !tableName.MatchString(g.Name):
		return errs.Invalid("%q cannot name a group: use up to 128 letters, digits and _, with . or - after the first", g.Name)
	case slices.ContainsFunc(c.Groups[:place], func(other GroupConfig) bool { return other.Name == g.Name }):
		return errs.Invalid("two groups are named %q", g.Name)
	case len(g.Tables) == 0:
		return errs.Invalid("group %q has no tables", g.Name)
	}
	for i, name := range g.Tables {
		index := c.indexOf(name)
		switch {
		case !tableName.MatchString(name): // it is not quoted, since a URL may hold a password
			return errs.Invalid("item %d of group %q is not a table's name: give the name under which it is served", i+1, g.Name)
		case index < 0:
			return errs.Invalid("group %q has the table %q, but no table has that name", g.Name, name)
		case groupOf[name] == g.Name:
			return errs.Invalid("group %q has the table %q twice", g.Name, name)
		case groupOf[name] != "":
			return errs.Invalid("table %q is in the groups %q and %q, but can move with only one: serve it under a second name", name, groupOf[name], g.Name)
		case c.Tables[index].Version != "":
			return errs.Invalid("table %q is pinned, so it cannot move with the group %q: remove its version or, to pin them all, the group", name, g.Name)
		}
		groupOf[name] = g.Name
	}
	return nil
}

// indexOf returns a table's place in Tables, or -1.
func (c *Config) indexOf(name string) int {
	return slices.IndexFunc(c.Tables, func(t TableConfig) bool { return t.Name == name })
}

func (c *Config) setDefaults() {
	c.Cache = cmp.Or(c.Cache, reader.NewCache(DefaultCacheBytes))
	c.CacheDirBytes = cmp.Or(c.CacheDirBytes, DefaultCacheDirBytes)
	c.Poll = cmp.Or(c.Poll, DefaultPoll)
	c.MaxRequests = cmp.Or(c.MaxRequests, DefaultMaxRequests)
	c.MaxScans = cmp.Or(c.MaxScans, DefaultMaxScans)
	c.MaxReadBytes = cmp.Or(c.MaxReadBytes, DefaultMaxReadBytes)
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.ClientTimeout = cmp.Or(c.ClientTimeout, DefaultClientTimeout)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
}

func (c *Config) ofTable(t TableConfig, disk *diskcache.Handle) tables.Config {
	config := tables.Config{
		Name:      t.Name,
		Store:     t.Store,
		Pin:       t.Version,
		MirrorDir: t.MirrorDir,
		Cache:     (*tiers.Cache)(c.Cache),
		Disk:      disk,
		Poll:      c.Poll,
	}
	if c.Redis != nil { // a nil pointer would make an interface that is not nil
		config.Shared = c.Redis
	}
	return config
}
