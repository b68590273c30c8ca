package main

import (
	"context"
	"net"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server"
)

// addresses are resolved once, so that those checked for being loopback are the ones that are used.
type addresses struct {
	http *net.TCPAddr
	resp *net.TCPAddr // nil for none
}

// serverURLs say where a server is listening. redis may be "".
type serverURLs struct{ http, redis string }

// resolve takes the values of --listen and --resp.
func resolve(listen, resp string) (at addresses, err error) {
	at.http, err = resolveFlag("--listen", listen, defaultAddress)
	if err == nil && resp != "" {
		at.resp, err = resolveFlag("--resp", resp, "127.0.0.1:6379")
	}
	return at, err
}

func resolveFlag(flag, address, example string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, errs.Invalid("%s is %q, but must be this machine's HOST:PORT, such as %s", flag, address, example)
	}
	return resolved, nil
}

// areExposed reports whether other machines can connect to either.
func (a addresses) areExposed() bool {
	return !a.http.IP.IsLoopback() || a.resp != nil && !a.resp.IP.IsLoopback()
}

// listenAndServe serves until ctx ends. It calls started once it is listening.
func listenAndServe(ctx context.Context, config server.Config, at addresses, options server.Listening, started func(*server.Server, serverURLs)) error {
	s, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	defer closeQuietly(s)
	listener, err := net.ListenTCP("tcp", at.http)
	if err != nil {
		return errs.Invalid("%w: choose another with --listen", err)
	}
	schemeEnd := "://"
	if config.Certificate != nil {
		schemeEnd = "s://"
	}
	urls := serverURLs{http: "http" + schemeEnd + listener.Addr().String()}
	if at.resp != nil {
		options.RESP, err = net.ListenTCP("tcp", at.resp)
		if err != nil {
			closeQuietly(listener)
			return errs.Invalid("%w: choose another with --resp", err)
		}
		urls.redis = "redis" + schemeEnd + options.RESP.Addr().String()
	}
	started(s, urls)
	return s.Serve(ctx, listener, options)
}
