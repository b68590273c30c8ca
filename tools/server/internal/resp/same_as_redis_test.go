package resp_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/tools/server"
)

type blob struct {
	Name  string `cistern:"name"`
	Value []byte `cistern:"value"`
}

type profile struct {
	Name   *string `cistern:"name" json:"name"`
	Tenant int32   `cistern:"tenant" json:"tenant"`
	User   string  `cistern:"user" json:"user"`
	Score  *int64  `cistern:"score" json:"score"`
	Active bool    `cistern:"active" json:"active"`
	Tags   []int32 `cistern:"tags" json:"tags"`
}

func asJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func (p *profile) fields(t *testing.T) (pairs []string) {
	if p.Name != nil {
		pairs = append(pairs, "name", *p.Name)
	}
	pairs = append(pairs, "tenant", fmt.Sprint(p.Tenant), "user", p.User)
	if p.Score != nil {
		pairs = append(pairs, "score", fmt.Sprint(*p.Score))
	}
	return append(pairs, "active", strconv.FormatBool(p.Active), "tags", asJSON(t, p.Tags))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// twins are a server and a Redis with the same rows. Redis has a key be a string or a hash, so profiles are under two prefixes.
type twins struct {
	ours, redis string
	// strings and hashes are keys, of which a third are absent.
	strings, hashes []string
}

func startTwins(t *testing.T, password string) *twins {
	r := rand.New(rand.NewPCG(1, 1))
	// A small hash keeps its fields in the order that they were set.
	w := &twins{redis: testenv.RedisServer(t, password).Addr}
	loader := dial(t, w.redis)
	loader.do("AUTH", password)
	var blobs []blob
	var profiles []profile
	for i := range 300 {
		b := blob{Name: pick(r, "", "a:b:", "é ", "\r\n", "\x00\xff") + strconv.Itoa(i), Value: make([]byte, pick(r, 0, 1, 9, 10, 99, 100, 1000, 20_000))}
		for j := range b.Value {
			b.Value[j] = byte(r.Uint32())
		}
		p := profile{
			Name: pick(r, nil, new(""), new("Zoë \"Z\"\r\n")), Tenant: r.Int32N(7) - 3, User: pick(r, "", "x/y") + strconv.Itoa(i),
			Score: pick(r, nil, new(r.Int64()), new(-r.Int64N(100))), Active: r.IntN(2) == 0, Tags: pick(r, []int32{}, []int32{1, -2}),
		}
		suffix := fmt.Sprint(p.Tenant, "/", p.User)
		w.strings = append(w.strings, "blobs:"+b.Name, "json/"+suffix)
		w.hashes = append(w.hashes, "hash/"+suffix)
		if i%3 > 0 {
			blobs = append(blobs, b)
			profiles = append(profiles, p)
			require.Equal(t, ok, loader.do("MSET", "blobs:"+b.Name, string(b.Value), "json/"+suffix, asJSON(t, p)))
			require.Equal(t, ok, loader.do(append([]string{"HMSET", "hash/" + suffix}, p.fields(t)...)...))
		}
	}
	dir := tableOf(t, []string{"tenant", "user"}, profiles...)
	w.ours = start(t, server.Config{ReadToken: password, Tables: []server.TableConfig{
		{Name: "blobs", Store: tableOf(t, []string{"name"}, blobs...)},
		{Name: "as-json", Store: dir, Keys: server.RedisKeys{Prefix: new("json/"), Separator: "/"}},
		{Name: "as-hash", Store: dir, Keys: server.RedisKeys{Prefix: new("hash/"), Separator: "/"}},
	}}).address
	return w
}

func (w *twins) randomCommand(r *rand.Rand) []string {
	some := func(name string, from ...string) []string {
		words := []string{name}
		for range pick(r, 0, 1, 1, 2, 3, 40, 200) {
			words = append(words, pick(r, from...))
		}
		return words
	}
	fields := []string{"name", "tenant", "user", "score", "active", "tags", "Name", "other", ""}
	switch r.IntN(12) {
	case 0, 1:
		return []string{pick(r, "GET", "get", "gEt"), pick(r, w.strings...)}
	case 2, 3:
		return some("MGET", w.strings...)
	case 4:
		return some("EXISTS", pick(r, w.strings, w.hashes)...)
	case 5:
		return []string{"HGET", pick(r, w.hashes...), pick(r, fields...)}
	case 6, 7:
		return append([]string{"HMGET"}, some(pick(r, w.hashes...), fields...)...)
	case 8, 9:
		return []string{"HGETALL", pick(r, w.hashes...)}
	default:
		return strings.Split(pick(r, "MULTI", "MULTI", "EXEC", "EXEC", "EXEC", "DISCARD", "EXEC a", "MULTI a", "PING", "PING a\r\nb", "PING a b", "ECHO ",
			"SELECT 0", "SELECT 99", "SELECT x", "GET", "HGET a", "HGETALL a b", "CLUSTER SLOTS"), " ")
	}
}

func TestRandomPipelinesGetRedisReplies(t *testing.T) {
	w := startTwins(t, "")
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 2))
		ours, redis := dial(t, w.ours), dial(t, w.redis)
		if seed%2 == 1 {
			ours.do("HELLO", "3")
			redis.do("HELLO", "3")
		}
		for range 25 {
			commands := make([]string, pick(r, 1, 2, 5, 40))
			for i := range commands {
				commands[i] = bulks(w.randomCommand(r)...)
			}
			all := strings.Join(commands, "")
			cut := r.IntN(len(all))
			ours.send(all[:cut])
			redis.send(all)
			ours.send(all[cut:])
			for _, command := range commands {
				require.Equal(t, redis.reply(), ours.reply(), "seed %d: %.200q", seed, command)
			}
		}
	}
}

func TestConnectingGetsRedisReplies(t *testing.T) {
	w := startTwins(t, readToken)
	for _, protocol := range []string{"2", "3"} {
		ours, redis := dial(t, w.ours), dial(t, w.redis)
		same := func(lines ...string) {
			for _, line := range lines {
				ours.send(line + "\r\n")
				redis.send(line + "\r\n")
				assert.Equal(t, redis.reply(), ours.reply(), line)
			}
		}
		same("PING", "GET blobs:1", "SET a b", "MULTI", "CLIENT ID", "INFO", "COMMAND", "HELLO", "HELLO 3", "HELLO 4", "HELLO x", "HELLO 3 AUTH default",
			"HELLO 3 AUTH default wrong", "AUTH", "AUTH wrong", "AUTH a b c", "AUTH default wrong", "GET blobs:1", "GET")

		hello := []string{"HELLO", protocol, "AUTH", "default", readToken, "SETNAME", "first"}
		shape := func(reply string) string { // all but the values that differ
			lines := strings.Split(reply, "\r\n")
			return fmt.Sprint(lines[:3], lines[5:7], lines[9:14], lines[15:25])
		}
		assert.Equal(t, shape(redis.do(hello...)), shape(ours.do(hello...)))

		same("CLIENT GETNAME", "CLIENT SETNAME 'a b'", `CLIENT SETNAME ""`, "CLIENT GETNAME", "CLIENT SETNAME", "CLIENT", "CLIENT SETINFO lib-name x",
			"CLIENT SETINFO a b", "CLIENT NO-EVICT on", "CLIENT NO-TOUCH x", "CLIENT TRACKING off", "AUTH wrong", "AUTH "+readToken, "AUTH default "+readToken,
			"COMMAND INFO nothing", "COMMAND DOCS nothing", "INFO nothing", "INFO cluster", "MULTI", "EXEC",
			"\r\n  \t ECHO \t a ", `ECHO "a\x41\xzz\n\"\q"`, `ECHO 'a\'b\n'`, `ECHO a"b c"`, "*0\r\nPING", "QUIT")
		assert.Empty(t, ours.rest())
	}
}

func TestMalformedCommandsGetRedisReplies(t *testing.T) {
	w := startTwins(t, "")
	for _, input := range []string{"*x\r\n", "*1\r\n$-2\r\n", "*1\r\n$9223372036854775807\r\n", "*1\r\n$\r\n", "ECHO \"a\r\n", "ECHO 'a'b\r\n"} {
		ours, redis := dial(t, w.ours), dial(t, w.redis)
		ours.send("PING\r\n" + input)
		redis.send("PING\r\n" + input)
		assert.Equal(t, redis.rest(), ours.rest(), "%q", input)
	}
}

func TestEachOfRedisWritesIsRefused(t *testing.T) {
	ours := dial(t, start(t, serving(numbered(t, 1, 0))).address)
	redis := testenv.RedisServer(t, "")
	names := testenv.RedisDo(t, redis, "COMMAND", "LIST", "FILTERBY", "ACLCAT", "write").([]any)
	require.Contains(t, names, "set")
	for _, name := range names {
		if name, _, _ := strings.Cut(name.(string), "|"); name != "function" {
			assert.Equal(t, "-READONLY You can't write against a read only replica.\r\n", ours.do(name, "items:0", "1"), name)
		}
	}
	assert.Equal(t, bulk("row 0"), ours.do("GET", "items:0"))
}

func TestCommandsAreDescribedAsRedisDoes(t *testing.T) {
	w := startTwins(t, "")
	ours, redis := dial(t, w.ours), dial(t, w.redis)
	listed := strings.Fields(ours.do("COMMAND", "LIST"))
	require.Equal(t, fmt.Sprintf(":%d\r\n", len(listed)/2), ours.do("COMMAND", "COUNT"))
	// The arity comes before the flags, and the keys' places after them.
	outline := func(reply string) (numbers []string) {
		for line := range strings.FieldsSeq(reply) {
			if line[0] == ':' && len(numbers) < 4 {
				numbers = append(numbers, line)
			}
		}
		return numbers
	}
	for i := 2; i < len(listed); i += 2 {
		assert.Equal(t, outline(redis.do("COMMAND", "INFO", listed[i])), outline(ours.do("COMMAND", "INFO", listed[i])), listed[i])
	}
}
