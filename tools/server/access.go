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
	"github.com/cistern/cistern/tools/server/internal/web"
)

const codeForbidden wire.Code = "forbidden"

var (
	errCrossSite  = web.Refuse(http.StatusForbidden, codeForbidden, "a page from another origin may not use this server")
	errNeedsToken = web.Refuse(http.StatusUnauthorized, wire.Unauthorized, "the read token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errNeedsAdmin = web.Refuse(http.StatusUnauthorized, wire.Unauthorized, "the admin token is missing or wrong: send it as Authorization: Bearer TOKEN")
	errOnlyReads  = web.Refuse(http.StatusForbidden, wire.Unauthorized, "that token only reads: this needs the admin token")
)

func (s *Server) authorize(r *http.Request, needs web.Access) error {
	if err := s.checkHost(r); err != nil {
		return err
	}
	switch {
	case needs == web.Anyone:
		return nil
	case isCrossSite(r):
		return errCrossSite
	case needs == web.Reader && s.config.ReadToken == "":
		return nil
	}
	reads := hasToken(r, s.config.ReadToken)
	changes := hasToken(r, s.config.AdminToken)
	switch {
	case changes || reads && needs == web.Reader:
		return nil
	case reads:
		return errOnlyReads
	case needs == web.Admin:
		return errNeedsAdmin
	default:
		return errNeedsToken
	}
}

func hasToken(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(web.Header(r, "Authorization"), " ")
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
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
func (s *Server) checkHost(r *http.Request) error {
	name := (&url.URL{Host: r.Host}).Hostname()
	if name == "127.0.0.1" || strings.EqualFold(name, "localhost") || s.answersTo(name, r) {
		return nil
	}
	return web.Refuse(http.StatusForbidden, codeForbidden,
		"this server does not answer to the name %.260q: use localhost, or a name that it is set up to allow", name)
}

func (s *Server) answersTo(name string, r *http.Request) bool {
	c := &s.config
	if address, err := netip.ParseAddr(name); err == nil && (address.IsLoopback() || c.Exposed) {
		return true
	}
	if len(c.Hosts) > 0 {
		return slices.ContainsFunc(c.Hosts, func(host string) bool { return strings.EqualFold(host, name) })
	}
	return c.Exposed && (c.ReadToken != "" || !cameOverLoopback(r))
}

func cameOverLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}
