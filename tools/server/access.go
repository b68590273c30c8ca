package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/web"
)

const codeForbidden wire.Code = "forbidden"

var (
	errCrossSite  = web.Refuse(http.StatusForbidden, codeForbidden, "a page from another origin may not use this server")
	errNeedsToken = web.Refuse(http.StatusUnauthorized, wire.Unauthorized, "the read token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errNeedsAdmin = web.Refuse(http.StatusUnauthorized, wire.Unauthorized, "the admin token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errOnlyReads  = web.Refuse(http.StatusForbidden, wire.Unauthorized, "that token only reads: this needs the admin token")
	errNoMetrics  = web.Refuse(http.StatusForbidden, wire.Unauthorized, "that token does not see the metrics: this needs one for metrics, or for every table")
)

// authorize returns what the caller may do, even if that is too little. It does not look at which table is asked for.
func (s *Server) authorize(r *http.Request, tokens *access.Tokens, needs web.Access) (*access.Grant, error) {
	if err := s.checkHost(r, tokens); err != nil {
		return nil, err
	}
	switch {
	case needs == web.Anyone:
		return nil, nil
	case isCrossSite(r):
		return nil, errCrossSite
	}
	grant := tokens.Grant(secretOf(r))
	switch {
	case needs == web.Admin && (grant == nil || grant.Name == ""):
		return nil, errNeedsAdmin
	case grant == nil:
		return nil, errNeedsToken
	case needs == web.Admin && grant.Scope != access.Admin:
		return grant, errOnlyReads
	case needs == web.Monitor && !grant.SeesMetrics():
		return grant, errNoMetrics
	default:
		return grant, nil
	}
}

func secretOf(r *http.Request) string {
	scheme, secret, _ := strings.Cut(web.Header(r, "Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return secret
}

// isCrossSite covers reads too, which http.CrossOriginProtection does not: another site's page could tell a row
// from a 404 without seeing either.
func isCrossSite(r *http.Request) bool {
	if site := web.Header(r, "Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := web.Header(r, "Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && host != r.Host
}

// checkHost stops DNS rebinding, in which a page gives its own name this machine's address.
func (s *Server) checkHost(r *http.Request, tokens *access.Tokens) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	if name == "127.0.0.1" || strings.EqualFold(name, "localhost") || s.answersTo(name, r, tokens) {
		return nil
	}
	return web.Refuse(http.StatusForbidden, codeForbidden,
		"this server does not answer to the name %.260q: use localhost, or a name that it is set up to allow", name)
}

func (s *Server) answersTo(name string, r *http.Request, tokens *access.Tokens) bool {
	c := &s.config
	if address, err := netip.ParseAddr(name); err == nil && (address.IsLoopback() || c.Exposed) {
		return true
	}
	if len(c.Hosts) > 0 {
		return slices.ContainsFunc(c.Hosts, func(host string) bool { return strings.EqualFold(host, name) })
	}
	return c.Exposed && (tokens.AreNeeded() || !cameOverLoopback(r))
}

func cameOverLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
