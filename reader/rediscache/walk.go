package rediscache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tiers"
)

// pageKeys is about how many keys a walk takes at a time. Redis serves nobody else meanwhile.
const pageKeys = 500

// A walker goes through one server's keys on a connection of its own, so that readers neither queue behind it nor
// fail with it. None of its commands counts as a use of a key.
type walker struct {
	*connection
	size    int64 // keys of any owner, when the walk began
	memory  Memory
	cursor  uint64
	done    bool
	noSizes bool // the server has refused MEMORY USAGE
}

// withWalkers calls use with a walker for each primary, and closes them afterwards.
func (c *Cache) withWalkers(ctx context.Context, use func([]*walker) error) error {
	life, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(c.ctx, end)()
	s := c.settings.forBulk()
	ranges, err := s.askAny(life, nil)
	if err != nil {
		return c.explain(ctx, err)
	}
	var walkers []*walker
	for _, slotRange := range ranges {
		if slices.ContainsFunc(walkers, func(w *walker) bool { return w.addr == slotRange.addr }) {
			continue
		}
		conn, err := s.connect(life, slotRange.addr)
		if err != nil {
			return c.explain(ctx, fmt.Errorf("%s: %w", slotRange.addr, err))
		}
		defer conn.close()
		w := &walker{connection: conn}
		if err := w.measure(); err != nil {
			return c.explain(ctx, err)
		}
		walkers = append(walkers, w)
	}
	err = use(walkers)
	if errors.As(err, new(noIdleTimes)) {
		return errs.Invalid("%w", err)
	}
	return c.explain(ctx, err)
}

func (w *walker) do(commands ...rueidis.Completed) []rueidis.RedisResult {
	ctx, cancel := context.WithTimeout(w.ctx, w.settings.timeout)
	defer cancel()
	return w.DoMulti(ctx, commands...)
}

func (w *walker) withAddr(err error) error { return fmt.Errorf("%s: %w", w.addr, asLate(err)) }

func (w *walker) measure() (err error) {
	replies := w.do(w.B().Dbsize().Build(), w.B().Info().Section("memory").Build())
	if w.size, err = replies[0].AsInt64(); err != nil {
		return w.withAddr(err)
	}
	info, _ := replies[1].ToString() // access lists often deny INFO
	w.memory = parseMemory(info)
	return nil
}

// next scans one page. It returns how many keys the page had, and the cache's own that match, without their prefix.
// SCAN could filter by prefix itself, but then there would be no measure of progress.
func (w *walker) next(match func(key string) bool) (passed int, keys []string, _ error) {
	page, err := w.do(w.B().Scan().Cursor(w.cursor).Count(pageKeys).Build())[0].AsScanEntry()
	if err != nil {
		return 0, nil, w.withAddr(err)
	}
	for _, key := range page.Elements {
		if key, ours := strings.CutPrefix(key, keyPrefix); ours && match(key) {
			keys = append(keys, key)
		}
	}
	w.cursor = page.Cursor
	w.done = page.Cursor == 0
	return len(page.Elements), keys, nil
}

// noIdleTimes says why a server cannot tell when a key was last read.
type noIdleTimes string

func (why noIdleTimes) Error() string {
	return "Redis does not tell when a key was last read: " + string(why)
}

// idleTimes leaves out the keys that have gone since they were listed.
func (w *walker) idleTimes(keys []string) (entries []Entry, _ error) {
	// Under LFU the command fails, but under LRM it gives the time since the last write.
	if policy := w.memory.Policy; strings.HasSuffix(policy, "-lfu") || strings.HasSuffix(policy, "-lrm") {
		return nil, noIdleTimes("its maxmemory-policy is " + policy)
	}
	commands := make([]rueidis.Completed, len(keys))
	for i, key := range keys {
		commands[i] = w.B().ObjectIdletime().Key(keyPrefix + key).Build()
	}
	for i, reply := range w.do(commands...) {
		switch seconds, err := reply.AsInt64(); {
		case err == nil:
			entries = append(entries, Entry{Key: keys[i], Idle: time.Duration(seconds) * time.Second})
		case rueidis.IsRedisNil(err):
		case strings.Contains(err.Error(), "LFU"):
			return nil, noIdleTimes("its maxmemory-policy is LFU")
		case strings.HasPrefix(err.Error(), "NOPERM"):
			return nil, noIdleTimes("this user may not run OBJECT IDLETIME")
		case isUnsupported(err):
			return nil, noIdleTimes("it has no OBJECT IDLETIME")
		default:
			return nil, w.withAddr(err)
		}
	}
	return entries, nil
}

func entriesOf(keys []string) []Entry {
	entries := make([]Entry, len(keys))
	for i, key := range keys {
		entries[i].Key = key
	}
	return entries
}

// addSizes sets each entry's Bytes. It asks with MEMORY USAGE, since STRLEN would reset the idle time.
func (w *walker) addSizes(entries []Entry) error {
	var unsized []*Entry
	var commands []rueidis.Completed
	for i := range entries {
		entry := &entries[i]
		entry.Bytes = tiers.SharedBlockBytes(entry.Key)
		if entry.Bytes == 0 && !w.noSizes {
			unsized = append(unsized, entry)
			commands = append(commands, w.B().MemoryUsage().Key(keyPrefix+entry.Key).Build())
		}
	}
	for i, reply := range w.do(commands...) {
		switch bytes, err := reply.AsInt64(); {
		case err == nil:
			unsized[i].Bytes = bytes
		case rueidis.IsRedisNil(err):
		case isUnsupported(err):
			w.noSizes = true
		default:
			return w.withAddr(err)
		}
	}
	return nil
}

// isUnsupported reports whether a server lacks a command, which each service says in its own words.
func isUnsupported(err error) bool {
	refusal, ok := rueidis.IsRedisErr(err)
	if !ok {
		return false
	}
	code, _, _ := strings.Cut(refusal.Error(), " ")
	return !slices.Contains([]string{"MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "LOADING", "BUSY"}, code)
}
