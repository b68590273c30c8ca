// Package remote reads a table through one or more servers. A reader.Table holds its manifest and range indexes as
// it would any other's, and names its version in each request, so any server gives the same answer.
package remote

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/table"
)

// Client is one table on a set of servers.
type Client struct {
	servers []*server
	token   string
	http    http.Client
	ownHTTP bool

	// latest asks for the pointer to the table's current version, in place of the one that is served.
	latest bool
	// pointer is the last that a server gave, and forced says that the next must look for itself.
	pointer atomic.Pointer[string]
	forced  atomic.Bool
	// prefetching admits so many reads for no caller at a time.
	prefetching chan struct{}
}

var _ table.Server = (*Client)(nil)

const (
	idleConnections = 256
	idleTimeout     = 90 * time.Second // under the server's, or it could close a connection as it is being used
	bufferBytes     = 32 << 10
)

var tablePath = regexp.MustCompile(`^(.*)(/tables/[^/]+)/?$`)

var serverURL = regexp.MustCompile(`^(?i)https?:/`)

// IsURL reports whether a table's name is meant as that of one on a server. New says if it is well formed.
func IsURL(name string) bool { return serverURL.MatchString(name) }

// New takes http(s)://HOST/tables/NAME, and the URLs of any more servers that have that table. The last two may be empty.
func New(tableURL string, more []string, token string, httpClient *http.Client) (*Client, error) {
	first, err := parseServer(tableURL)
	if err != nil {
		return nil, err
	}
	parts := tablePath.FindStringSubmatch(first)
	if parts == nil || strings.Count(parts[1], "/") < 2 {
		return nil, errs.Invalid("%s is not a table on a server: that is http(s)://HOST/tables/NAME", first)
	}
	c := &Client{token: strings.TrimSpace(token), ownHTTP: httpClient == nil, prefetching: make(chan struct{}, prefetchesAtOnce)}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return nil, errs.Invalid("the token has a control character")
	}
	for _, given := range append([]string{parts[1]}, more...) {
		base, err := parseServer(given)
		if err != nil {
			return nil, err
		}
		address := strings.TrimSuffix(base, parts[2]) + parts[2]
		if !slices.ContainsFunc(c.servers, func(s *server) bool { return s.table == address }) {
			c.servers = append(c.servers, &server{table: address, seed: xxhash.Sum64String(address)})
		}
	}
	if c.ownHTTP {
		c.http.Transport = newTransport()
	} else {
		c.http = *httpClient
	}
	if c.http.CheckRedirect == nil { // the token is for the servers that were named
		c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	return c, nil
}

// newTransport has limits of its own, since a dial, a handshake and an HTTP/2 connection all outlive a request.
func newTransport() *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableCompression: true,
		MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: idleTimeout,
		ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience,
		ForceAttemptHTTP2: true, HTTP2: &http.HTTP2Config{SendPingTimeout: patience, PingTimeout: patience},
	}
}

// parseServer spells a URL one way. Its errors leave the URL out, since it may hold a secret.
func parseServer(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", errs.Invalid("a server's URL starts with http://HOST or https://HOST")
	}
	if u.User != nil || cmp.Or(u.RawQuery, u.Fragment) != "" {
		return "", errs.Invalid("the URL of the server %s must have no user, password, ? or #: give a token as an option", u.Host)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}

// Close lets go of idle connections, unless they are the caller's.
func (c *Client) Close() {
	if c.ownHTTP {
		c.http.CloseIdleConnections()
	}
}
