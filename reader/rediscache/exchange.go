package rediscache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/tiers"
)

const (
	// assumedValueBytes stands for the size of a value whose key does not give it, such as a row.
	assumedValueBytes = 1 << 10
	// mgetBytes is about the most that one MGET asks for, since Redis serves nobody else during a command.
	mgetBytes = MaxValueBytes
)

var errMalformedMGET = errors.New("the reply to MGET does not have a value for each key")

// batch is the part of a call that goes to one server. It borrows nothing, since the client may send it after the call
// has returned.
type batch struct {
	keys   []string // with their prefix
	values []string // nil unless they are to be set
	// indexes has each key's position in the call. It is nil if the batch is the whole call.
	indexes []int
}

// newBatch copies a call's keys, and values if it has any, into one buffer.
func newBatch(keys []string, values [][]byte) *batch {
	size := len(keys) * len(keyPrefix)
	for _, key := range keys {
		size += len(key)
	}
	for _, value := range values {
		size += len(value)
	}
	var buffer strings.Builder
	buffer.Grow(size)
	b := &batch{keys: make([]string, len(keys))}
	for i, key := range keys {
		start := buffer.Len()
		buffer.WriteString(keyPrefix)
		buffer.WriteString(key)
		b.keys[i] = buffer.String()[start:]
	}
	b.values = slices.Grow(b.values, len(values))
	for _, value := range values {
		start := buffer.Len()
		buffer.Write(value)
		b.values = append(b.values, buffer.String()[start:])
	}
	return b
}

// exchange is a batch on its way to a server and back.
type exchange struct {
	*batch
	conn     *connection
	bytes    int64 // of the values, or as many as are expected
	deadline time.Time
	// asked has the keys of each GET or MGET.
	asked   [][]string
	replies []rueidis.RedisResult
}

// prepare plans an exchange, which must then be run.
func (c *connection) prepare(b *batch, mayMGET bool) *exchange {
	e := &exchange{batch: b, conn: c}
	if b.values == nil {
		e.planGets(mayMGET && !c.refusesMGET.Load())
	}
	for _, value := range b.values {
		e.bytes += int64(len(value))
	}
	allowance := time.Duration(c.queued.Add(e.bytes)) * (time.Second / slowestBytesPerSecond)
	e.deadline = time.Now().Add(c.settings.timeout + min(allowance, maxAllowance))
	return e
}

// planGets divides the keys among commands, and adds up the bytes to expect.
func (e *exchange) planGets(withMGET bool) {
	var first int
	var bytes int64
	for i, key := range e.keys {
		bytes += cmp.Or(tiers.SharedBlockBytes(key), assumedValueBytes)
		if !withMGET || bytes >= mgetBytes || i == len(e.keys)-1 {
			e.asked = append(e.asked, e.keys[first:i+1])
			e.bytes += bytes
			first = i + 1
			bytes = 0
		}
	}
}

// commands spells the commands out, since the client's typed builders would hash each key for a slot that it never uses.
func (e *exchange) commands() []rueidis.Completed {
	build := e.conn.B()
	commands := make([]rueidis.Completed, 0, len(e.asked)+len(e.values))
	for _, keys := range e.asked {
		name := "MGET"
		if len(keys) == 1 {
			name = "GET"
		}
		commands = append(commands, build.Arbitrary(name).Args(keys...).Build())
	}
	if e.values != nil {
		ttl := strconv.FormatInt(e.conn.settings.ttl.Milliseconds(), 10)
		for i, value := range e.values {
			commands = append(commands, build.Arbitrary("SET", e.keys[i], value, "PX", ttl).Build())
		}
	}
	return commands
}

// run sends the exchange, and waits for its replies.
func (e *exchange) run() {
	c := e.conn
	defer c.queued.Add(-e.bytes)
	ctx, cancel := context.WithDeadline(c.ctx, e.deadline)
	defer cancel()
	e.replies = c.DoMulti(ctx, e.commands()...)
	if e.wasRefusedMGET() {
		c.refusesMGET.Store(true)
		e.asked = slices.Collect(slices.Chunk(e.keys, 1))
		e.replies = c.DoMulti(ctx, e.commands()...)
	}
	c.judge(e.replies[len(e.replies)-1])
}

// wasRefusedMGET reports whether the user may not run MGET, or the server has none, or is a proxy for a cluster.
func (e *exchange) wasRefusedMGET() bool {
	for i, keys := range e.asked {
		if len(keys) > 1 && isUnsupported(e.replies[i].Error()) {
			return true
		}
	}
	return false
}

// readValues puts the values that came where the call wants them, and tells fail of each command that failed.
func (e *exchange) readValues(values [][]byte, fail func(error)) {
	first := 0
	for i, keys := range e.asked {
		reply, err := e.replies[i].ToMessage()
		messages := []rueidis.RedisMessage{reply}
		if len(keys) > 1 && err == nil {
			messages, err = reply.ToArray()
		}
		switch {
		case rueidis.IsRedisNil(err):
		case err != nil:
			fail(err)
		case len(messages) != len(keys):
			fail(errMalformedMGET)
		default:
			for j := range messages {
				values[e.index(first+j)] = valueOf(&messages[j])
			}
		}
		first += len(keys)
	}
}

// index returns the position in the call of one of the batch's keys.
func (b *batch) index(i int) int {
	if b.indexes == nil {
		return i
	}
	return b.indexes[i]
}

// valueOf returns nil unless the message is a string.
func valueOf(message *rueidis.RedisMessage) []byte {
	if !message.IsString() {
		return nil
	}
	if value, _ := message.AsBytes(); value != nil {
		return value
	}
	return []byte{}
}

// checkReplies tells fail of each command that failed.
func (e *exchange) checkReplies(fail func(error)) {
	for i := range e.replies {
		if err := e.replies[i].Error(); err != nil {
			fail(err)
		}
	}
}
