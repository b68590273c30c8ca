package server

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/wire"
)

// access is what a route needs of its caller.
type access uint8

const (
	accessOpen  access = iota // it shows nothing of any table
	accessRead                // either token, if there is a read token
	accessAdmin               // the admin token
)

var (
	errCrossSite  = refuse(http.StatusForbidden, codeForbidden, "a page from another origin may not use this server")
	errNeedsToken = refuse(http.StatusUnauthorized, wire.Unauthorized, "the read token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errNeedsAdmin = refuse(http.StatusUnauthorized, wire.Unauthorized, "the admin token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errOnlyReads  = refuse(http.StatusForbidden, wire.Unauthorized, "that token only reads: this needs the admin token")
)

func (s *Server) authorize(r *http.Request, needs access) error {
	switch err := s.checkHost(r); {
	case err != nil || needs == accessOpen:
		return err
	case isCrossSite(r):
		return errCrossSite
	case needs == accessRead && s.config.ReadToken == "":
		return nil
	}
	reads, changes := hasToken(r, s.config.ReadToken), hasToken(r, s.config.AdminToken)
	switch {
	case changes || reads && needs == accessRead:
		return nil
	case reads:
		return errOnlyReads
	case needs == accessAdmin:
		return errNeedsAdmin
	default:
		return errNeedsToken
	}
}

func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(header(r, "Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}

// isCrossSite covers reads too, which http.CrossOriginProtection does not: another site's page could tell a row
// from a 404 without seeing either.
func isCrossSite(r *http.Request) bool {
	if site := header(r, "Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := header(r, "Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && host != r.Host
}

// checkHost stops DNS rebinding, in which a page gives its own name this machine's address.
func (s *Server) checkHost(r *http.Request) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	if name == "127.0.0.1" || strings.EqualFold(name, "localhost") {
		return nil
	}
	address, err := netip.ParseAddr(name)
	switch c := &s.config; {
	case err == nil && (address.IsLoopback() || c.Exposed):
	case slices.ContainsFunc(c.Hosts, func(host string) bool { return strings.EqualFold(host, name) }):
	case c.Exposed && len(c.Hosts) == 0 && (c.ReadToken != "" || !cameOverLoopback(r)):
	default:
		return refuse(http.StatusForbidden, codeForbidden, "this server does not answer to the name %.260q: use localhost, or a name that it is set up to allow", name)
	}
	return nil
}

func cameOverLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

// header is Header.Get for a name that is already canonical.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
