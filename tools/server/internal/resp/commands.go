package resp

import (
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
)

// everyArg stands for the number of keys of a command that has nothing else.
const everyArg = -1

// command is an entry of the table of commands.
type command struct {
	name string
	// arity is as Redis gives it: it counts the name, and is negative if there may be more.
	arity int
	// keys is how many of the first arguments are keys.
	keys int
	// group and summary are for COMMAND DOCS.
	group, summary string

	// want, if set, chooses the columns to fetch.
	want   func(*source, [][]byte)
	answer func(*batch, *call) error
	// isAlone keeps it out of batches and transactions, since it changes how the next commands are read or answered.
	isAlone bool
	// isOpen lets it be sent before the password.
	isOpen bool

	// route is its label in the metrics and the log.
	route string
}

// commands has the most used first, since it is searched in order.
var commands []*command

// These stand for all the names that are not in the table.
var (
	anyWrite = &command{route: "RESP write"}
	unknown  = &command{route: "RESP unknown"}
)

// The table cannot be a variable's own value, since COMMAND refers to it.
func init() {
	commands = []*command{
		{name: "get", arity: 2, keys: 1, want: wantValue, answer: (*batch).get, group: "string", summary: "Returns a row's only value, or the row as JSON."},
		{name: "mget", arity: -2, keys: everyArg, want: wantValue, answer: (*batch).mget, group: "string", summary: "Returns what GET would for each key."},
		{name: "hget", arity: 3, keys: 1, want: wantFields, answer: (*batch).hget, group: "hash", summary: "Returns one column of a row."},
		{name: "hmget", arity: -3, keys: 1, want: wantFields, answer: (*batch).hmget, group: "hash", summary: "Returns some columns of a row."},
		{name: "hgetall", arity: 2, keys: 1, want: wantAll, answer: (*batch).hgetall, group: "hash", summary: "Returns the columns of a row that are not null."},
		{name: "exists", arity: -2, keys: everyArg, answer: (*batch).exists, group: "generic", summary: "Counts the keys that have rows."},
		{name: "ping", arity: -1, answer: (*batch).ping, group: "connection", summary: "Returns PONG, or its argument."},
		{name: "echo", arity: 2, answer: (*batch).echo, group: "connection", summary: "Returns its argument."},
		{name: "multi", arity: 1, isAlone: true, answer: (*batch).multi, group: "transactions", summary: "Starts to queue reads."},
		{name: "exec", arity: 1, isAlone: true, answer: (*batch).exec, group: "transactions", summary: "Answers the queued reads from one version."},
		{name: "discard", arity: 1, isAlone: true, answer: (*batch).discard, group: "transactions", summary: "Drops the queued reads."},
		{name: "hello", arity: -1, isAlone: true, isOpen: true, answer: (*batch).hello, group: "connection", summary: "Chooses the protocol's version."},
		{name: "auth", arity: -2, isAlone: true, isOpen: true, answer: (*batch).auth, group: "connection", summary: "Gives a token."},
		{name: "quit", arity: -1, isAlone: true, isOpen: true, answer: (*batch).quit, group: "connection", summary: "Closes the connection."},
		{name: "select", arity: 2, answer: (*batch).selectDatabase, group: "connection", summary: "Selects database 0, the only one."},
		{name: "client", arity: -2, isAlone: true, answer: (*batch).client, group: "connection", summary: "Names or describes the connection."},
		{name: "info", arity: -1, isAlone: true, answer: (*batch).info, group: "server", summary: "Describes the server."},
		{name: "command", arity: -1, isAlone: true, answer: (*batch).describeCommands, group: "server", summary: "Describes the commands."},
		{name: "cluster", arity: -2, answer: refuseCluster, group: "cluster", summary: "Says that this is not a cluster."},
	}
	for _, c := range commands {
		c.route = "RESP " + strings.ToUpper(c.name)
	}
}

func findCommand(name []byte) *command {
	var room [32]byte
	lower := room[:min(len(name), len(room))]
	for i := range lower {
		lower[i] = name[i]
		if 'A' <= name[i] && name[i] <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	for _, c := range commands {
		if c.name == string(lower) {
			return c
		}
	}
	if writes[string(lower)] {
		return anyWrite
	}
	return unknown
}

// newCall takes a command's name and arguments. The call has failed if they cannot be right.
func newCall(words [][]byte) call {
	command := findCommand(words[0])
	c := call{command: command, args: words[1:]}
	switch {
	case command == anyWrite:
		c.err = errReadOnly
	case command == unknown:
		c.err = errUnknownCommand(words[0])
	case len(words) != command.arity && (command.arity > 0 || len(words) < -command.arity):
		c.err = errArity(command.name)
	case len(words) > maxArgs || len(c.keys()) > wire.MaxKeys:
		c.err = errManyKeys
	}
	return c
}

// keys needs a call with the right number of arguments.
func (c *call) keys() [][]byte {
	if c.command.keys == everyArg {
		return c.args
	}
	return c.args[:c.command.keys]
}

// Clients that can use a cluster look for these words, and then go on without one.
func refuseCluster(*batch, *call) error {
	return errs.Invalid("This instance has cluster support disabled")
}
