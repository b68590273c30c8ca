package servers

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
)

// Proxy is an HTTP proxy that counts requests and can interfere with them.
type Proxy struct {
	Addr string // host:port

	server   *httptest.Server
	requests atomic.Int64
	fault    atomic.Pointer[Fault]
}

// A Fault stands in for a request. It calls forward if the request is to reach the server.
type Fault func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// StartProxy forwards to a host:port. It keeps the Host header, so that signatures hold.
func StartProxy(target string) *Proxy {
	p := new(Proxy)
	forward := &httputil.ReverseProxy{
		// MinIO drops a connection after a 412 without saying so, which would fail the next request.
		Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = target
		},
	}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		if fault := *p.fault.Load(); fault != nil {
			fault(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}))
	p.Inject(nil)
	p.Addr = p.server.Listener.Addr().String()
	return p
}

// Inject applies a fault to every request from now on. Nil ends it.
func (p *Proxy) Inject(fault Fault) { p.fault.Store(&fault) }

// Count returns how many requests arrive while fn runs.
func (p *Proxy) Count(fn func()) int {
	before := p.requests.Load()
	fn()
	return int(p.requests.Load() - before)
}

// Stop closes every connection.
func (p *Proxy) Stop() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// When limits a fault to the requests that match.
func (f Fault) When(match func(*http.Request) bool) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if match(r) {
			f(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	}
}

// Times limits a fault to the first n requests that it is given.
func (f Fault) Times(n int64) Fault {
	var seen atomic.Int64
	return f.When(func(*http.Request) bool { return seen.Add(1) <= n })
}

// Refuse answers with an S3 error.
func Refuse(status int, code, message string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	}
}

// LoseReply lets the server act, then drops the connection.
func LoseReply() Fault {
	return func(_ http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}
}

// Stall neither forwards nor answers, until the client gives up.
func Stall() Fault {
	return func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
}

// CutBody sends half of the reply's body, then drops the connection.
func CutBody() Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		sendHalf(w, r, forward)
		panic(http.ErrAbortHandler)
	}
}

// StallBody sends half of the reply's body, then nothing, until the client gives up.
func StallBody() Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		sendHalf(w, r, forward)
		<-r.Context().Done()
	}
}

func sendHalf(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	EditReply(func(reply *httptest.ResponseRecorder) { reply.Body.Truncate(reply.Body.Len() / 2) })(w, r, forward)
	_ = http.NewResponseController(w).Flush()
}

// EditReply changes the server's reply before the client sees it.
func EditReply(edit func(*httptest.ResponseRecorder)) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		edit(reply)
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	}
}

// Ignore removes headers from the request. That breaks its signature, so it suits only a fake server.
func Ignore(headers ...string) Fault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		for _, header := range headers {
			r.Header.Del(header)
		}
		forward.ServeHTTP(w, r)
	}
}
