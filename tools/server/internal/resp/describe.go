package resp

import (
	"fmt"
	"slices"
	"strings"
)

// info has what clients look for as they connect. It says nothing of any table: that is for the metrics.
func (b *batch) info(c *call) error {
	uptime := int(b.session.server.uptime().Seconds())
	sections := []struct{ name, lines string }{
		{"Server", fmt.Sprintf("redis_version:%s\r\nserver_name:cistern\r\nredis_mode:standalone\r\nuptime_in_seconds:%d\r\n", redisVersion, uptime)},
		{"Persistence", "loading:0\r\n"},
		{"Replication", "role:master\r\nconnected_slaves:0\r\n"},
		{"Cluster", "cluster_enabled:0\r\n"},
		{"Keyspace", ""},
	}
	var chosen []string
	for _, section := range sections {
		asksFor := func(arg []byte) bool {
			return isWord(arg, section.name) || isWord(arg, "all") || isWord(arg, "default") || isWord(arg, "everything")
		}
		if len(c.args) == 0 || slices.ContainsFunc(c.args, asksFor) {
			chosen = append(chosen, "# "+section.name+lineEnd+section.lines)
		}
	}
	b.out.document(strings.Join(chosen, lineEnd))
	return nil
}

func (b *batch) describeCommands(c *call) error {
	if len(c.args) == 0 {
		return b.describeEach(commands)
	}
	verb := c.args[0]
	names := c.args[1:]
	switch {
	case isWord(verb, "info"):
		return b.describeEach(commandsNamed(names))
	case isWord(verb, "docs"):
		return b.documentEach(commandsNamed(names))
	case !isWord(verb, "count") && !isWord(verb, "list"):
		return errUnknownSubcommand(verb)
	case len(names) > 0:
		return errSyntax
	case isWord(verb, "count"):
		b.out.integer(len(commands))
	default:
		b.out.array(len(commands))
		for _, listed := range commands {
			b.out.text(listed.name)
		}
	}
	return nil
}

// commandsNamed returns all for no names, and nil for a name that is not in the table.
func commandsNamed(names [][]byte) []*command {
	if len(names) == 0 {
		return slices.Clone(commands)
	}
	named := make([]*command, len(names))
	for i, name := range names {
		if c := findCommand(name); c.answer != nil {
			named[i] = c
		}
	}
	return named
}

func (b *batch) describeEach(chosen []*command) error {
	b.out.array(len(chosen))
	for _, c := range chosen {
		if c == nil {
			b.out.null()
		} else {
			c.describe(b.out)
		}
		if err := b.out.flushIfOver(flushBytes); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) describe(out *replies) {
	out.array(10)
	out.text(c.name)
	out.integer(c.arity)
	firstKey := 0
	switch {
	case c.keys != 0:
		firstKey = 1
		out.set(1)
		out.status("readonly")
	case c.isOpen:
		out.set(1)
		out.status("no_auth")
	default:
		out.set(0)
	}
	out.integer(firstKey)
	out.integer(c.keys)   // the last key
	out.integer(firstKey) // the step
	// It has no ACL categories, tips, key specifications or subcommands.
	for range 4 {
		out.set(0)
	}
}

func (b *batch) documentEach(chosen []*command) error {
	chosen = slices.DeleteFunc(chosen, func(c *command) bool { return c == nil })
	b.out.pairs(len(chosen))
	for _, c := range chosen {
		b.out.text(c.name)
		b.out.pairs(2)
		b.out.texts("summary", c.summary, "group", c.group)
		if err := b.out.flushIfOver(flushBytes); err != nil {
			return err
		}
	}
	return nil
}
