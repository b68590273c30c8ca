package resp

import (
	"errors"
	"fmt"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

var (
	errNoAuth        = refuse("NOAUTH", wire.Unauthorized, "Authentication required.")
	errWrongPassword = refuse("WRONGPASS", wire.Unauthorized, "invalid username-password pair or user is disabled.")
	errReadOnly      = refuse("READONLY", invalid, "You can't write against a read only replica.")
	errSyntax        = errs.Invalid("syntax error")
	errManyCuts      = wire.Refuse(wire.TooLarge, "the key has too many separators to try each way of cutting it: give its table another key-separator")
	errManyKeys      = wire.Refuse(wire.TooLarge, "a command may have at most %d keys or fields", wire.MaxKeys)
)

var (
	invalid = wire.ErrorOf(errs.ErrInvalid).Code
	noTable = wire.ErrorOf(errs.ErrNoTable).Code
)

// prefixed is an error whose reply starts with another word than its code implies.
type prefixed struct {
	error
	prefix string
}

func (p *prefixed) Unwrap() error { return p.error }

func refuse(prefix string, code wire.Code, message string) error {
	return &prefixed{wire.Refuse(code, "%s", message), prefix}
}

// prefixOf returns the first word of an error's reply, by which clients tell its kind.
func prefixOf(err error) string {
	if p, ok := errors.AsType[*prefixed](err); ok {
		return p.prefix
	}
	switch {
	case errors.Is(err, tables.ErrOpening):
		return "LOADING"
	case wire.ErrorOf(err).Code == wire.Busy:
		return "TRYAGAIN"
	default:
		return "ERR"
	}
}

func protocolError(message string) error { return wire.Refuse(invalid, "Protocol error: %s", message) }

func errLongCommand(maxBytes int) error {
	if maxBytes == maxStrangerBytes {
		return errNoAuth
	}
	return wire.Refuse(wire.TooLarge, "Protocol error: a command may have at most %d MiB", maxBytes>>20)
}

func errArity(name string) error {
	return errs.Invalid("wrong number of arguments for '%s' command", name)
}

func errUnknownCommand(name []byte) error {
	return errs.Invalid("unknown command '%.128s': COMMAND LIST has those that Cistern answers", name)
}

func errUnknownSubcommand(name []byte) error {
	return errs.Invalid("unknown subcommand '%.128s'", name)
}

// errNoTable is the same for a table that the token does not read as for one that the server does not have.
func errNoTable(key []byte) error {
	return wire.Refuse(noTable, "the key %s fits no table: write TABLE:VALUE, or start with the table's own prefix", text.Quote(key))
}

// cutShort is a failure that came after part of its reply had gone. An error in place of an array's item would be taken
// for a value by some clients, so the connection is closed.
type cutShort struct{ error }

func (c cutShort) Error() string { return fmt.Sprintf("after the reply began: %v", c.error) }
func (c cutShort) Unwrap() error { return c.error }

// ErrClientGone is the failure to send a reply.
var ErrClientGone = wire.Refuse(wire.Unavailable, "the client has stopped reading")
