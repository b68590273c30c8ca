package resp_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
	"github.com/cistern/cistern/writer"
)

const (
	adminToken = "admin-token-of-the-tests"
	readToken  = "read-token-of-the-tests"
	// patience bounds each wait, so that a test fails instead of hanging.
	patience = time.Minute
	null     = "$-1\r\n"
	ok       = "+OK\r\n"
)

// running is a server on loopback, which has tried to open each of its tables.
type running struct {
	*server.Server
	address, url string
	// shutDown returns once Serve has.
	shutDown func()
}

func start(t testing.TB, config server.Config) *running {
	t.Helper()
	s := startOpening(t, config)
	require.NoError(t, s.WaitReady(t.Context()))
	return s
}

func startOpening(t testing.TB, config server.Config) *running {
	t.Helper()
	config.AdminToken = adminToken
	s, err := server.New(t.Context(), config)
	require.NoError(t, err)
	web, redis := listen(t), listen(t)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(t, s.Serve(ctx, web, server.Listening{RESP: redis, Drain: patience})) })
	shutDown := func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(func() {
		shutDown()
		require.NoError(t, s.Close())
	})
	return &running{s, redis.Addr().String(), "http://" + web.Addr().String(), shutDown}
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func serving(st store.Store) server.Config {
	return server.Config{Tables: []server.TableConfig{{Name: "items", Store: st}}}
}

// numbered returns a table of n Items. That with the id 2 is "row 2", and then some padding.
func numbered(t testing.TB, n, padding int) store.Dir {
	items := tabletest.Items(n, "")
	for i := range items {
		items[i].Text = rowText(2*i, padding)
	}
	return tableOf(t, []string{"id"}, items...)
}

func rowText(id, padding int) string { return fmt.Sprint("row ", id, strings.Repeat(".", padding)) }

func tableOf[R any](t testing.TB, key []string, rows ...R) store.Dir {
	dir := tabletest.Dir(t)
	tabletest.Write(t, dir, writer.Options{Key: key, Memory: 16 << 20}, rows...)
	return dir
}

// fetch asks over HTTP, with the admin token. The target is such as "GET /metrics".
func (s *running) fetch(t testing.TB, target string) (status int, body string) {
	t.Helper()
	method, path, _ := strings.Cut(target, " ")
	r, err := http.NewRequestWithContext(t.Context(), method, s.url+path, nil)
	require.NoError(t, err)
	r.Header.Set("Authorization", "Bearer "+adminToken)
	reply, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer reply.Body.Close()
	read, err := io.ReadAll(reply.Body)
	require.NoError(t, err)
	return reply.StatusCode, string(read)
}

// metric returns 0 for one that is absent.
func (s *running) metric(t testing.TB, name string) float64 {
	t.Helper()
	_, metrics := s.fetch(t, "GET /metrics")
	found := regexp.MustCompile(`(?m)^cistern_` + regexp.QuoteMeta(name) + ` (.*)$`).FindStringSubmatch(metrics)
	if found == nil {
		return 0
	}
	value, err := strconv.ParseFloat(found[1], 64)
	require.NoError(t, err)
	return value
}

func (s *running) await(t testing.TB, metric string, holds func(float64) bool) {
	t.Helper()
	for began := time.Now(); !holds(s.metric(t, metric)); time.Sleep(5 * time.Millisecond) {
		require.Less(t, time.Since(began), patience, metric)
	}
}

func isZero(value float64) bool     { return value == 0 }
func isPositive(value float64) bool { return value > 0 }

// client gives replies as the bytes that were sent, so that no difference is hidden.
type client struct {
	t testing.TB
	net.Conn
	in *bufio.Reader
}

func dial(t testing.TB, address string) *client {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	return clientOn(t, conn)
}

func clientOn(t testing.TB, conn net.Conn) *client {
	require.NoError(t, conn.SetDeadline(time.Now().Add(patience)))
	t.Cleanup(func() { _ = conn.Close() })
	return &client{t, conn, bufio.NewReader(conn)}
}

func bulk(value string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(value), value) }

func array(items ...string) string {
	return fmt.Sprintf("*%d\r\n%s", len(items), strings.Join(items, ""))
}

// bulks is a command, or a reply with strings.
func bulks(words ...string) string {
	items := make([]string, len(words))
	for i, word := range words {
		items[i] = bulk(word)
	}
	return array(items...)
}

func (c *client) send(bytes string) {
	c.t.Helper()
	_, err := io.WriteString(c, bytes)
	require.NoError(c.t, err)
}

func (c *client) do(words ...string) string {
	c.t.Helper()
	c.send(bulks(words...))
	return c.reply()
}

// pipeline sends commands, whose words have spaces between them, all at once.
func (c *client) pipeline(commands ...string) (replies []string) {
	c.t.Helper()
	var all strings.Builder
	for _, command := range commands {
		all.WriteString(bulks(strings.Fields(command)...))
	}
	c.send(all.String())
	for range commands {
		replies = append(replies, c.reply())
	}
	return replies
}

func (c *client) reply() string {
	c.t.Helper()
	var reply strings.Builder
	require.NoError(c.t, readReply(c.in, &reply), "after %.200q", reply.String())
	return reply.String()
}

func readReply(in *bufio.Reader, reply *strings.Builder) error {
	line, err := in.ReadString('\n')
	reply.WriteString(line)
	if err != nil {
		return err
	}
	size, _ := strconv.Atoi(strings.TrimSpace(line[1:]))
	switch line[0] {
	case '+', '-', ':', '_':
	case '$', '=':
		if size >= 0 {
			value := make([]byte, size+2)
			_, err = io.ReadFull(in, value)
			reply.Write(value)
		}
	case '%':
		size *= 2
		fallthrough
	case '*', '~':
		for i := 0; i < size && err == nil; i++ {
			err = readReply(in, reply)
		}
	default:
		err = fmt.Errorf("%.40q does not start a reply", line)
	}
	return err
}

// rest returns what comes before the server closes the connection.
func (c *client) rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded)
	return string(rest)
}
