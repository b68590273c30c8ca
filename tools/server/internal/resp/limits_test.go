package resp_test

import (
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/server"
)

func TestBadInputIsRefusedAtOnce(t *testing.T) {
	s := start(t, serving(numbered(t, 2, 0)))
	const tooLong = "-ERR Protocol error: a command may have at most 4 MiB\r\n"
	for input, want := range map[string]string{
		"*2\r\n$3\r\nGET\r\n$4194304\r\n": tooLong,
		"*1000000000\r\n":                 tooLong,
		bulks(slices.Repeat([]string{strings.Repeat("k", 1<<20)}, 5)...): tooLong,
		strings.Repeat("k", 70_000):                                      "-ERR Protocol error: too big inline request\r\n",
		"*" + strings.Repeat("0", 20):                                    "-ERR Protocol error: invalid multibulk length\r\n",
		"*1\r\n:1\r\n":                                                   "-ERR Protocol error: expected '$'\r\n",
		"*1\r\n$1\r\nab\r\n":                                             "-ERR Protocol error: a bulk string does not end where its length says\r\n",
		"\x16\x03\x01":                                                   "-ERR Protocol error: this server does not use TLS\r\n",
		"GET /items:0 HTTP/1.1\r\nHost: x\r\n\r\n":                       "",
		"POST / HTTP/1.1\r\nHost: x\r\n\r\nGET items:0\r\n":              "",
		"host: x\r\nGET items:0\r\n":                                     "",
	} {
		c := dial(t, s.address)
		c.send(input)
		assert.Equal(t, want, c.rest(), "%.40q", input)
		require.NoError(t, c.Close())
	}
	s.await(t, "read_memory_bytes", isZero)
}

func TestAStrangerMaySendLittle(t *testing.T) {
	config := serving(numbered(t, 2, 0))
	config.ReadToken = readToken
	config.ClientTimeout = time.Hour
	s := start(t, config)
	c := dial(t, s.address)
	c.send("*2\r\n$4\r\nAUTH\r\n$20000\r\n")
	assert.Regexp(t, "^-NOAUTH ", c.rest())

	require.NotErrorIs(t, flood(t, s, "PING\r\n", 48<<20), os.ErrDeadlineExceeded)

	long := strings.Repeat("k", 20_000)
	assert.Equal(t, []string{ok, bulk(long)}, dial(t, s.address).pipeline("AUTH "+readToken, "ECHO "+long))
}

func TestTooManyKeysFailOnlyTheirCommand(t *testing.T) {
	c := dial(t, start(t, serving(numbered(t, 2, 0))).address)
	assert.Equal(t, ":2\r\n", c.do(keysOf("EXISTS", 10_000)...))
	for _, keys := range []int{10_001, 30_000} {
		assert.Equal(t, "-ERR a command may have at most 10000 keys or fields\r\n", c.do(keysOf("MGET", keys)...))
	}
	half := strings.Join(keysOf("MGET", 5001), " ")
	replies := c.pipeline("MULTI", half, half, "EXEC", "MULTI", "AUTH x", "SET a b", "EXEC", "GET items:0")
	assert.Regexp(t, `^\+OK\s+\+QUEUED\s+-ERR a transaction may have at most 10000 keys.*\s+-EXECABORT .*\s+`+
		`\+OK\s+-ERR Command not allowed.*\s+-READONLY .*\s+-EXECABORT .*\s+\$5\s+row 0`, strings.Join(replies, ""))
}

// withSmallBuffers keeps the system from hiding a client that does not read.
func withSmallBuffers(t *testing.T, c *client) *client {
	require.NoError(t, c.Conn.(*net.TCPConn).SetWriteBuffer(64<<10))
	require.NoError(t, c.Conn.(*net.TCPConn).SetReadBuffer(256<<10))
	return c
}

func TestAPipelineMayBeSentWholeBeforeAnyReplyIsRead(t *testing.T) {
	s := start(t, serving(numbered(t, 2, 1000)))
	c := withSmallBuffers(t, dial(t, s.address))
	const rounds = 16_000
	word := strings.Repeat("e", 1000)
	c.send(strings.Repeat(bulks("GET", "items:2")+bulks("ECHO", word), rounds))
	assert.Positive(t, s.metric(t, "read_memory_bytes"))
	want := bulk(rowText(2, 1000)) + bulk(word)
	got := make([]byte, len(want))
	for range rounds {
		if _, err := io.ReadFull(c.in, got); err != nil || string(got) != want {
			require.Failf(t, "wrong replies", "%v: %q", err, got)
		}
	}
	assert.Equal(t, "+PONG\r\n", c.do("PING"))
	s.await(t, "read_memory_bytes", isZero)
}

// flood sends a command until that fails, which must be within so many bytes. It reads nothing.
func flood(t *testing.T, s *running, command string, most int) (err error) {
	c := withSmallBuffers(t, dial(t, s.address))
	commands := []byte(strings.Repeat(command, 10_000))
	for sent := 0; err == nil; sent += len(commands) {
		require.Less(t, sent, most)
		_, err = c.Write(commands)
	}
	return err
}

func TestAClientIsNotWaitedForOnceMemoryIsShort(t *testing.T) {
	config := serving(numbered(t, 2, 4<<20))
	config.MaxReadBytes = 1 << 20
	config.ClientTimeout = time.Hour
	s := start(t, config)
	stalled := withSmallBuffers(t, dial(t, s.address))
	stalled.send(bulks(append([]string{"MGET"}, slices.Repeat([]string{"items:0"}, 100)...)...))
	s.await(t, "read_memory_bytes", func(bytes float64) bool { return bytes >= 512<<10 })
	assert.NotErrorIs(t, flood(t, s, "x\n", 48<<20), os.ErrDeadlineExceeded)
}

func TestAnEndlessPipelineThatIsNeverReadIsClosed(t *testing.T) {
	for budget, most := range map[int64]int{4 << 20: 48 << 20, 0: 80 << 20} { // the system's buffers take some
		config := serving(numbered(t, 2, 1000))
		config.ClientTimeout = 500 * time.Millisecond
		config.MaxReadBytes = budget
		s := start(t, config)
		require.NotErrorIs(t, flood(t, s, bulks("GET", "items:2"), most), os.ErrDeadlineExceeded)
		s.await(t, "read_memory_bytes", isZero)
		s.await(t, `work_under_way{limit="requests"}`, isZero)
	}
}

func TestAClientThatStopsReadingIsClosed(t *testing.T) {
	config := serving(numbered(t, 1, 1<<20))
	config.ClientTimeout = 200 * time.Millisecond
	s := start(t, config)
	c := withSmallBuffers(t, dial(t, s.address))
	c.send(bulks(append([]string{"HMGET", "items:0"}, slices.Repeat([]string{"text"}, 10_000)...)...))
	s.await(t, `request_duration_seconds_count{outcome="client_gone",route="RESP HMGET",table="items"}`, isPositive)
	s.await(t, "read_memory_bytes", isZero)
	assert.Less(t, len(c.rest()), 64<<20)
}

func TestOnlyAClientThatOwesSomethingTimesOut(t *testing.T) {
	config := serving(numbered(t, 2, 0))
	config.ClientTimeout = 300 * time.Millisecond
	config.ReadToken = readToken
	s := start(t, config)
	login := "AUTH " + readToken + "\r\n"
	idle := dial(t, s.address)
	idle.send(login + "MULTI\r\nEXEC\r\n")
	assert.Equal(t, ok+ok+"*0\r\n", idle.reply()+idle.reply()+idle.reply())

	owing := map[*client]string{}
	for input, want := range map[string]string{"": "", login + "*2\r\n$3\r\nGET": ok, login + "MULTI\r\n": ok + ok} {
		c := dial(t, s.address)
		c.send(input)
		owing[c] = want
	}
	for c, want := range owing {
		assert.Equal(t, want, c.rest())
	}
	assert.Equal(t, bulk("row 2"), idle.do("GET", "items:2"))
}

func TestTheBudgetOfBytesIsSharedWithHTTP(t *testing.T) {
	config := serving(numbered(t, 2, 4<<20))
	config.MaxReadBytes = 8 << 20
	s := start(t, config)
	stalled := withSmallBuffers(t, dial(t, s.address))
	stalled.send(bulks(append([]string{"MGET"}, slices.Repeat([]string{"items:0"}, 100)...)...))
	s.await(t, "read_memory_bytes", func(bytes float64) bool { return bytes >= 4<<20 })

	c := dial(t, s.address)
	assert.Regexp(t, "^-TRYAGAIN .*8 MiB", c.do("GET", "items:2"))
	status, _ := s.fetch(t, "GET /tables/items/get?key=2")
	assert.Equal(t, 429, status)
	long := dial(t, s.address)
	long.send(bulks("ECHO", strings.Repeat("k", 3<<20)))
	assert.Regexp(t, "^-TRYAGAIN ", long.rest())

	require.NoError(t, stalled.Close())
	require.NoError(t, long.Close())
	s.await(t, "read_memory_bytes", isZero)
	assert.Len(t, c.do("GET", "items:2"), len(bulk(rowText(2, 4<<20))))
}

func TestTheLimitsOnRequestsAreSharedWithHTTP(t *testing.T) {
	st := &gated{Store: numbered(t, 2, 0)}
	config := serving(st)
	config.MaxRequests = 1
	config.MaxScans = 1
	s := start(t, config)
	_, release := st.block()
	defer release()
	small, large, c := dial(t, s.address), dial(t, s.address), dial(t, s.address)
	small.send(bulks("GET", "items:2"))
	large.send(bulks(keysOf("EXISTS", 5000)...))
	s.await(t, `work_under_way{limit="requests"}`, isPositive)
	s.await(t, `work_under_way{limit="scans"}`, isPositive)

	replies := c.pipeline("GET items:0", "PING", "MULTI", "GET items:0", "EXEC")
	assert.Regexp(t, "^-TRYAGAIN .*1 requests", replies[0])
	assert.Equal(t, []string{"+PONG\r\n", ok, "+QUEUED\r\n", array(replies[0])}, replies[1:])
	assert.Regexp(t, "^-TRYAGAIN .*1 scans", c.do(keysOf("MGET", 5000)...))
	status, _ := s.fetch(t, "GET /tables/items/get?key=2")
	assert.Equal(t, 429, status)

	release()
	assert.Equal(t, bulk("row 2"), small.reply())
	assert.Equal(t, ":2\r\n", large.reply())
}

func TestTheConnectionThatHasWaitedLongestMakesRoom(t *testing.T) {
	st := &gated{Store: numbered(t, 2, 0)}
	config := serving(st)
	config.MaxConnections = 4
	s := start(t, config)
	entered, release := st.block()
	defer release()
	busy := dial(t, s.address)
	busy.send(bulks("GET", "items:2"))
	<-entered
	used, silent := dial(t, s.address), dial(t, s.address)
	dial(t, s.address).do("PING") // so the server has accepted those two
	used.do("PING")

	assert.Equal(t, "+PONG\r\n", dial(t, s.address).do("PING"))
	assert.Empty(t, silent.rest())
	release()
	assert.Equal(t, bulk("row 2"), busy.reply())
	assert.Equal(t, bulk("row 2"), used.do("GET", "items:2"))
}

func FuzzCommands(f *testing.F) {
	var log lockedBuffer
	config := serving(numbered(f, 3, 0))
	config.Tables = append(config.Tables, server.TableConfig{Name: "p", Store: tableOf(f, []string{"tenant", "user"}, profile{User: "a"})})
	config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	s := start(f, config)
	f.Add("MGET items:0 p:0:a items:1\nHMGET p:0:a tags x\nHGETALL p:0:a\nEXISTS p:1:\nHGET items:2 id\n")
	f.Add("HELLO 3 AUTH a b SETNAME c\nMULTI\nGET p:0:a\nPING a\nEXEC\nCLIENT TRACKING on optin\nCOMMAND DOCS get\nINFO all\nQUIT\n")
	f.Fuzz(func(t *testing.T, input string) {
		c := dial(t, s.address)
		c.send(input)
		require.NoError(t, c.Conn.(*net.TCPConn).CloseWrite())
		require.NoError(t, c.Conn.(*net.TCPConn).SetLinger(0)) // so that fuzzing does not run out of ports
		for _, err := c.in.Peek(1); err == nil; _, err = c.in.Peek(1) {
			c.reply()
		}
		require.Empty(t, log.String())
	})
}
