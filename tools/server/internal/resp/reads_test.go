package resp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/tools/server"
)

// gated is a store that cannot be mapped. Its function, if it has one, comes before each ranged read.
type gated struct {
	store.Store
	before atomic.Pointer[func(context.Context) error]
}

func (g *gated) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if before := g.before.Load(); before != nil {
		if err := (*before)(ctx); err != nil {
			return err
		}
	}
	return g.Store.ReadAt(ctx, name, p, off)
}

// block holds up the store's reads. entered is closed at the first.
func (g *gated) block() (entered chan struct{}, release func()) {
	entered = make(chan struct{})
	released := make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	g.before.Store(new(func(ctx context.Context) error {
		enter()
		select {
		case <-released:
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	return entered, sync.OnceFunc(func() { close(released) })
}

func keysOf(name string, count int) []string {
	words := []string{name}
	for i := range count {
		words = append(words, fmt.Sprint("items:", 2*i))
	}
	return words
}

func TestValuesAreSpelledAsOverHTTP(t *testing.T) {
	type event struct {
		ID    []byte           `cistern:"id"`
		At    time.Time        `cistern:"at"`
		Ratio float32          `cistern:"ratio"`
		Note  *string          `cistern:"note"`
		Sizes map[string]int64 `cistern:"sizes"`
	}
	type note struct {
		ID   int64   `cistern:"id"`
		Text *string `cistern:"text"`
	}
	type member struct {
		ID int64 `cistern:"id"`
	}
	at := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	events := tableOf(t, []string{"id", "at"}, event{[]byte{0xff, 0}, at, 0.1, nil, map[string]int64{"a": 1}})
	s := start(t, server.Config{Tables: []server.TableConfig{
		{Name: "events", Store: events},
		{Name: "notes", Store: tableOf(t, []string{"id"}, note{1, nil}, note{2, new("")})},
		{Name: "members", Store: tableOf(t, []string{"id"}, member{7})},
	}})
	c := dial(t, s.address)

	key := "events:\xff\x00:2026-03-04T05:06:07Z"
	_, row := s.fetch(t, "GET /tables/events/get?key=/wA=&key=2026-03-04T05:06:07Z")
	assert.Equal(t, bulk(strings.TrimSpace(row)), c.do("GET", key))
	assert.Equal(t, bulks("id", "\xff\x00", "at", "2026-03-04T05:06:07Z", "ratio", "0.1", "sizes", `{"a":1}`), c.do("HGETALL", key))
	assert.Equal(t, []string{array(null, bulk(""), null, bulk(`{"id":7}`), null), ":3\r\n", bulks("id", "1"), bulks("id", "7")}, c.pipeline(
		"MGET notes:1 notes:2 notes:3 members:007 members:8", "EXISTS notes:1 notes:3 members:7 notes:1", "HGETALL notes:1", "HGETALL members:7"))
}

func TestAKeyThatFitsNoTableIsAnErrorOfItsCommandAlone(t *testing.T) {
	type visit struct {
		At   time.Time `cistern:"at"`
		Page string    `cistern:"page"`
		Text string    `cistern:"text"`
	}
	config := serving(numbered(t, 3, 0))
	at := time.Date(2026, 3, 4, 5, 0, 0, 0, time.UTC)
	config.Tables = append(config.Tables,
		server.TableConfig{Name: "visits", Store: tableOf(t, []string{"at", "page"}, visit{at, "a", "seen"})},
		server.TableConfig{Name: "unbuilt", Store: store.Dir(t.TempDir())})
	c := dial(t, start(t, config).address)
	for command, words := range map[string]string{
		"GET 2":                             `-ERR the key "2" fits no table`,
		"GET item":                          `-ERR the key "item" fits no table`,
		"MGET unbuilt:1 other:2":            `-ERR the key "other:2" fits no table`,
		"EXISTS items:2 items:x":            `-ERR the key "items:x" does not fit the table "items": key column "id"`,
		"HGETALL items:":                    `does not fit the table "items"`,
		"HGET items:2:2 text":               `does not fit the table "items"`,
		"GET visits:2026-03-04":             "give a value for each column of the key",
		"GET visits:2026-03-04T05:00:00Z:a": `key column "at"`,
		"MGET items:2 unbuilt:1":            `-ERR table "unbuilt" is not open`,
		"KEYS *":                            "-ERR unknown command 'KEYS'",
	} {
		replies := c.pipeline("GET items:0", command, "MGET items:4 items:2")
		assert.Equal(t, bulk("row 0"), replies[0], command)
		assert.Contains(t, replies[1], words)
		assert.Equal(t, bulks("row 4", "row 2"), replies[2], command)
	}
	assert.Equal(t, "-ERR unknown command 'a  +OK': COMMAND LIST has those that Cistern answers\r\n", c.do("a\r\n+OK"))
}

func TestAnyStringOfAKeyMayHoldTheSeparator(t *testing.T) {
	type entry struct {
		A    string `cistern:"a"`
		N    int64  `cistern:"n"`
		B    string `cistern:"b"`
		C    string `cistern:"c"`
		Text string `cistern:"text"`
	}
	words := []string{"", ":", "x", "x:", "1:x", "x::1"}
	for _, separator := range []string{":", "::"} {
		random := rand.New(rand.NewPCG(1, 2))
		var rows []entry
		texts := map[string]string{} // as Redis would have them
		mget := []string{"MGET"}
		for _, a := range words {
			for _, b := range words {
				for _, c := range words {
					key := "items:" + strings.Join([]string{a, "1", b, c}, separator)
					mget = append(mget, key)
					if texts[key] == "" && random.IntN(3) == 0 {
						texts[key] = rowText(len(rows), 20_000) // so that they take several fetches
						rows = append(rows, entry{a, 1, b, c, texts[key]})
					}
				}
			}
		}
		config := serving(tableOf(t, []string{"a", "n", "b", "c"}, rows...))
		config.Tables[0].Keys.Separator = separator
		c := dial(t, start(t, config).address)
		var want []string
		for _, key := range mget[1:] {
			if texts[key] == "" {
				want = append(want, null)
			} else {
				want = append(want, bulk(texts[key]))
			}
		}
		assert.Equal(t, strings.ReplaceAll(array(want...), ".", ""), strings.ReplaceAll(c.do(mget...), ".", ""))
	}

	type pair struct {
		A string `cistern:"a"`
		B string `cistern:"b"`
	}
	long := strings.Repeat("x:", 40)
	c := dial(t, start(t, serving(tableOf(t, []string{"a", "b"}, pair{"a", "b:c"}, pair{"a:b", "c"}, pair{"a", long}, pair{long, "z"}))).address)
	assert.Equal(t, bulk("a"), c.do("HGET", "items:a:b:c", "a"))
	assert.Equal(t, ":1\r\n", c.do("EXISTS", "items:a:"+long))
	assert.Contains(t, c.do("EXISTS", "items:"+long+":z"), "-ERR the key has too many separators")
}

func TestPrefixesMayNotOverlap(t *testing.T) {
	dir := numbered(t, 2, 0)
	bare := server.TableConfig{Name: "bare", Store: dir, Keys: server.RedisKeys{Prefix: new("")}}
	assert.Equal(t, bulk("row 2"), dial(t, start(t, server.Config{Tables: []server.TableConfig{bare}}).address).do("GET", "2"))

	for _, prefix := range []string{"", "items:", "items:old:"} {
		config := serving(dir)
		config.Tables = append(config.Tables, server.TableConfig{Name: "other", Store: dir, Keys: server.RedisKeys{Prefix: &prefix}})
		_, err := server.New(t.Context(), config)
		assert.ErrorContains(t, err, `a Redis key could fit both "items"`)
	}
}

func TestAPipelineIsOneBatchOfGets(t *testing.T) {
	// Each key is in another block, and no block comes until two have been asked for.
	st := &gated{Store: numbered(t, 3000, 1000)}
	c := dial(t, start(t, serving(st)).address)
	require.Equal(t, bulk(rowText(0, 1000)), c.do("GET", "items:0"))
	var waiting atomic.Int32
	together := make(chan struct{})
	st.before.Store(new(func(context.Context) error {
		if waiting.Add(1) == 2 {
			close(together)
		}
		select {
		case <-together:
			return nil
		case <-time.After(patience):
			return errors.New("the gets were not together")
		}
	}))
	assert.Equal(t, []string{bulk(rowText(2000, 1000)), "+PONG\r\n", bulk("5998")}, c.pipeline("GET items:2000", "PING", "HGET items:5998 id"))
}

func TestLongRepliesKeepTheirOrder(t *testing.T) {
	config := serving(numbered(t, 2000, 500))
	config.Tables = append(config.Tables, server.TableConfig{Name: "small", Store: numbered(t, 2000, 0)})
	config.MaxReadBytes = 16 << 20
	c := dial(t, start(t, config).address)
	command := []string{"MGET"}
	var want []string
	for i := range 2000 {
		id := i * 7 % 4000
		command = append(command, fmt.Sprint("items:", id), fmt.Sprint("small:", id))
		if id%2 == 0 {
			want = append(want, bulk(rowText(id, 500)), bulk(rowText(id, 0)))
		} else {
			want = append(want, null, null)
		}
	}
	assert.Equal(t, array(want...), c.do(command...))
}

// damage spoils the block that has some text.
func damage(t *testing.T, dir store.Dir, text string) {
	for _, name := range tabletest.Objects(t, dir, "") {
		path := tabletest.Path(t, dir, name)
		data := tabletest.ReadFile(t, path)
		if at := strings.Index(string(data), text); at >= 0 {
			data[at] ^= 1
			require.NoError(t, os.WriteFile(path, data, 0o600))
			return
		}
	}
	require.Fail(t, "the row was not found")
}

func TestAFailedReadIsAnErrorAndNeverNil(t *testing.T) {
	dir := tabletest.DirToDamage(t)
	items := tabletest.Items(3000, "")
	for i := range items {
		items[i].Text = rowText(2*i, 1000)
	}
	items[2999].Text = "the last row" + strings.Repeat(".", 1000)
	tabletest.Write(t, dir, tabletest.ByID(), items...)
	damage(t, dir, "the last row")
	var log lockedBuffer
	config := serving(dir)
	config.Logger = slog.New(slog.NewTextHandler(&log, nil))
	s := start(t, config)
	c := dial(t, s.address)

	replies := c.pipeline("GET items:0", "GET items:5998", "MGET items:2 items:5998", "HGET items:4 id", "HGETALL items:5998", "EXISTS items:6",
		"MULTI", "GET items:0", "GET items:5998", "EXEC", "PING")
	failure := replies[1]
	assert.Regexp(t, `^-ERR .*is damaged`, failure)
	assert.Equal(t, []string{
		bulk(rowText(0, 1000)), failure, failure, bulk("4"), failure, ":1\r\n",
		ok, "+QUEUED\r\n", "+QUEUED\r\n", failure, "+PONG\r\n",
	}, replies)
	assert.Positive(t, s.metric(t, `request_duration_seconds_count{outcome="corrupt",route="RESP MGET",table="items"}`))
	assert.Regexp(t, `level=ERROR msg="command failed" request_id=`+strings.TrimSpace(c.do("CLIENT", "ID")[1:])+` .*route="RESP GET" table=items`, log.String())

	// Part of this reply has gone before the failure, so it must never end.
	c.send(bulks(keysOf("MGET", 3000)...))
	rest := c.rest()
	assert.True(t, strings.HasPrefix(rest, "*3000\r\n"+bulk(rowText(0, 1000))))
	assert.NotContains(t, rest, "\r\n-")
	assert.Less(t, strings.Count(rest, "$"), 3000)
}

func TestAStoreThatIsDownFailsOnlyItsTable(t *testing.T) {
	st := &gated{Store: numbered(t, 100, 0)}
	config := serving(st)
	config.Tables = append(config.Tables, server.TableConfig{Name: "local", Store: numbered(t, 100, 0)})
	c := dial(t, start(t, config).address)
	st.before.Store(new(func(context.Context) error { return errors.New("the store is down") }))
	replies := c.pipeline("GET local:2", "GET items:2", "MGET local:2 items:4", "GET local:4")
	assert.Regexp(t, "^-ERR .*the store is down", replies[1])
	assert.Equal(t, []string{bulk("row 2"), replies[1], replies[1], bulk("row 4")}, replies)
	st.before.Store(nil)
	assert.Equal(t, bulk("row 2"), c.do("GET", "items:2"))
}

func TestATableThatIsOpeningIsLoading(t *testing.T) {
	st := &gated{Store: numbered(t, 2, 0)}
	_, release := st.block()
	defer release()
	assert.Regexp(t, "^-LOADING ", dial(t, startOpening(t, serving(st)).address).do("GET", "items:0"))
}

func TestARowThatJSONCannotHoldFailsItsCommand(t *testing.T) {
	type row struct {
		ID   int64 `cistern:"id"`
		A, B string
	}
	c := dial(t, start(t, serving(tableOf(t, []string{"id"}, row{0, "a", "b"}, row{2, "\xff", "b"}))).address)
	replies := c.pipeline("MGET items:0 items:2 items:0", "HGET items:2 A", "GET items:0")
	assert.Regexp(t, "^-ERR .*not UTF-8", replies[0])
	assert.Equal(t, []string{bulk("\xff"), bulk(`{"id":0,"A":"a","B":"b"}`)}, replies[1:])
}

type lockedBuffer struct {
	mu    sync.Mutex
	bytes []byte
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.bytes = append(b.bytes, p...)
	return len(p), nil
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.bytes)
}

func TestTheLogHasNoKeyOrPassword(t *testing.T) {
	var log lockedBuffer
	config := serving(numbered(t, 2, 0))
	config.ReadToken = readToken
	config.Logger = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	c := dial(t, start(t, config).address)
	commands := []string{"AUTH secret", "HELLO 3 secret", "AUTH " + readToken, "GET secret", "secret", "GET items:secret", "CLIENT secret"}
	c.pipeline(commands...)
	assert.Equal(t, len(commands)-1, strings.Count(log.String(), "command failed"))
	assert.NotRegexp(t, "secret|"+readToken, log.String())
}

func TestACommandUnderWayFinishesAtShutdown(t *testing.T) {
	st := &gated{Store: numbered(t, 2, 0)}
	s := start(t, serving(st))
	idle, busy := dial(t, s.address), dial(t, s.address)
	idle.do("PING")
	entered, release := st.block()
	busy.send(bulks("GET", "items:2"))
	<-entered
	go s.shutDown()
	assert.Empty(t, idle.rest())
	release()
	assert.Equal(t, bulk("row 2"), busy.rest())
}
