package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 2 * time.Minute
	maxHeaderBytes = 64 << 10
)

// Listening says how Serve takes connections, and how it stops.
type Listening struct {
	// TLS, if set, makes the listener speak HTTPS, with HTTP/2.
	TLS *tls.Config
	// RESP, if set, takes the connections of Redis clients, with the same TLS. Config.Exposed must allow for it.
	RESP net.Listener
	// Notice is how long to go on serving with /readyz failing, so that load balancers stop sending requests.
	Notice time.Duration
	// Drain is then how long the requests under way have to finish.
	Drain time.Duration
}

// tlsConfig returns nil for plain text. With a Certificate, each handshake gets the current one.
func (s *Server) tlsConfig(options Listening) *tls.Config {
	current := s.settings.TLS()
	if current == nil || options.TLS == nil {
		return cmp.Or(current, options.TLS)
	}
	both := options.TLS.Clone()
	both.Certificates = nil
	both.GetCertificate = current.GetCertificate
	return both
}

// Serve answers the listener's connections until ctx ends, and then shuts down. It closes the listeners but not the Server.
func (s *Server) Serve(ctx context.Context, listener net.Listener, options Listening) error {
	secure := s.tlsConfig(options)
	httpServer := &http.Server{
		Handler: s, TLSConfig: secure, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: min(headerTimeout, s.config.ClientTimeout), ReadTimeout: s.config.ClientTimeout,
		IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, ConnState: s.connections.track,
		HTTP2: &http.HTTP2Config{WriteByteTimeout: s.config.ClientTimeout},
	}
	stopRESP := s.serveRESP(options.RESP, secure)
	ended := make(chan error, 1)
	go func() {
		if secure != nil {
			ended <- httpServer.ServeTLS(listener, "", "")
		} else {
			ended <- httpServer.Serve(listener)
		}
	}()
	select {
	case err := <-ended:
		stopRESP(0)
		return errors.Join(fmt.Errorf("accepting connections: %w", err), httpServer.Close())
	case <-ctx.Done():
	}
	s.draining.Store(true)
	s.log.Info("shutting down", "notice", options.Notice.String(), "drain", options.Drain.String())
	time.Sleep(options.Notice)
	var redisClients sync.WaitGroup
	redisClients.Go(func() { stopRESP(options.Drain) })
	defer redisClients.Wait()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), options.Drain)
	defer cancel()
	if httpServer.Shutdown(draining) != nil {
		s.log.Warn("cutting off the requests that did not finish in time")
	}
	_ = httpServer.Close() // its only error is that of the listener, which is closed already
	<-ended
	return nil
}
