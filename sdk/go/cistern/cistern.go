// Package cistern opens a table by its URL, so that where it lives is one setting.
//
// It links the AWS SDK. A program that reads only directories can do without, by calling reader.Open on a store.Dir.
package cistern

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	neturl "net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

// Options are the settings of Open and OpenGroup. The zero value is the defaults.
type Options struct {
	// Reader is for any table. One on a server ignores CacheDir, Shared and MirrorDir, and keeps rows only if it is given a Cache.
	Reader reader.Options

	// Token is the servers' read token, if they need one.
	Token string
	// Servers are more that have the table under the same name, each as http(s)://HOST. Every key has its own server
	// among them, so clients that are given the same ones make their caches add up.
	Servers []string
	// HTTP makes the requests to servers, as for a private certificate authority. It should keep many idle
	// connections, and have no Timeout, which would cut long scans short.
	HTTP *http.Client
}

// Open opens the table at a URL that Store accepts, or on a server at http(s)://HOST/tables/NAME. The options may be nil.
func Open(ctx context.Context, url string, options *Options) (*reader.Table, error) {
	options = cmp.Or(options, new(Options))
	st, err := options.store(ctx, url)
	if err != nil {
		return nil, err
	}
	return reader.Open(ctx, st, &options.Reader)
}

// Member is a table of a group: a name of the caller's choice, and a URL that Open accepts.
type Member struct {
	Name, URL string
}

// OpenGroup is reader.OpenGroup for tables at URLs. Servers need not know of the group. The options may be nil.
func OpenGroup(ctx context.Context, members []Member, options *Options) (*reader.Group, error) {
	options = cmp.Or(options, new(Options))
	stores := make([]reader.Member, len(members))
	for i, member := range members {
		st, err := options.store(ctx, member.URL)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", member.Name, err)
		}
		stores[i] = reader.Member{Name: member.Name, Store: st}
	}
	return reader.OpenGroup(ctx, stores, &options.Reader)
}

func (o *Options) store(ctx context.Context, url string) (store.Store, error) {
	if remote.IsURL(url) {
		return remote.New(url, o.Servers, o.Token, o.HTTP)
	}
	return Store(ctx, url)
}

// A scheme has two letters or more: one is a Windows drive.
var urlStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):/`)

// Store returns the store at a directory's path, a file:// URL, or an s3:// or s3a:// URL as s3store.Open takes it.
// The table need not exist yet. For anything else the error matches reader.ErrInvalid.
func Store(ctx context.Context, url string) (store.Store, error) {
	start := urlStart.FindStringSubmatch(url)
	if start == nil {
		return directory(url)
	}
	switch scheme := strings.ToLower(start[1]); scheme {
	case "file":
		return fileURL(url)
	case "s3", "s3a":
		st, err := s3store.Open(ctx, url)
		if err != nil {
			return nil, err
		}
		return st, nil
	case "http", "https":
		return nil, errs.Invalid("a table on a server can only be read: give its directory, or s3://BUCKET/PREFIX")
	default: // the rest of the URL may hold a password
		return nil, errs.Invalid("a table cannot be at a URL that starts with %s://: give a directory, or s3://BUCKET/PREFIX", scheme)
	}
}

func fileURL(url string) (store.Store, error) {
	u, err := neturl.Parse(url)
	if err != nil || u.User != nil || u.Host != "" && u.Host != "localhost" || u.Path == "" || strings.ContainsAny(url, "?#") {
		return nil, errs.Invalid("a file URL is file:///ABSOLUTE/PATH, with any %%, ? or # in the path escaped")
	}
	if drive := u.Path[1:]; strings.HasSuffix(filepath.VolumeName(drive), ":") {
		u.Path = drive
	}
	return directory(filepath.FromSlash(u.Path))
}

func directory(path string) (store.Store, error) {
	if path == "" {
		return nil, errs.Invalid("the table's name is empty: give a directory, or s3://BUCKET/PREFIX")
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, errs.Invalid("%s is a file, but a table is a directory", path)
	}
	return store.Dir(path), nil
}
