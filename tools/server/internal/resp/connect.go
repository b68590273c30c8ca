package resp

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
)

const (
	// redisVersion is the release whose replies these are. Clients choose what to send by it.
	redisVersion = "7.2.0"
	maxNameBytes = 1 << 10
)

var (
	errNoProtocol = refuse("NOPROTO", invalid, "unsupported protocol version")
	errEarlyHello = refuse("NOAUTH", wire.Unauthorized, "HELLO must be called with the client already authenticated, otherwise the "+
		"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	errBadName  = errs.Invalid("Client names cannot contain spaces, newlines or special characters.")
	errLongName = wire.Refuse(wire.TooLarge, "a client's name may have at most %d bytes", maxNameBytes)
	errTracking = errs.Invalid("Cistern sends no invalidations, so a client's cache would go stale: turn it off")
)

func (b *batch) ping(c *call) error {
	switch len(c.args) {
	case 0:
		b.out.status("PONG")
		return nil
	case 1:
		return b.echo(c)
	default:
		return errArity("ping")
	}
}

func (b *batch) echo(c *call) error {
	b.out.bulk(c.args[0])
	return nil
}

func (b *batch) quit(*call) error {
	b.session.hasQuit = true
	b.out.ok()
	return nil
}

func (b *batch) selectDatabase(c *call) error {
	switch number, err := strconv.Atoi(string(c.args[0])); {
	case err != nil:
		return errs.Invalid("value is not an integer or out of range")
	case number != 0:
		return errs.Invalid("DB index is out of range")
	}
	b.out.ok()
	return nil
}

// auth takes any user's name, since the token says who the client is.
func (b *batch) auth(c *call) error {
	if len(c.args) > 2 {
		return errSyntax
	}
	if err := b.session.logIn(b.keyspace, c.args[len(c.args)-1]); err != nil {
		return err
	}
	b.out.ok()
	return nil
}

// greeting is the arguments of HELLO. An option that is not given is nil.
type greeting struct {
	protocol       int
	password, name *[]byte
}

func (g *greeting) parse(args [][]byte) (err error) {
	g.protocol, err = strconv.Atoi(string(args[0]))
	if err != nil {
		return errs.Invalid("Protocol version is not an integer or out of range")
	}
	if g.protocol != 2 && g.protocol != 3 {
		return errNoProtocol
	}
	for options := args[1:]; len(options) > 0; {
		switch {
		case isWord(options[0], "auth") && len(options) >= 3:
			g.password = &options[2]
			options = options[3:]
		case isWord(options[0], "setname") && len(options) >= 2:
			if err := checkName(options[1]); err != nil {
				return err
			}
			g.name = &options[1]
			options = options[2:]
		default:
			return errs.Invalid("Syntax error in HELLO option '%.128s'", options[0])
		}
	}
	return nil
}

func (b *batch) hello(c *call) error {
	s := b.session
	g := greeting{protocol: b.protocol()}
	if len(c.args) > 0 {
		if err := g.parse(c.args); err != nil {
			return err
		}
	}
	if g.password != nil {
		if err := s.logIn(b.keyspace, *g.password); err != nil {
			return err
		}
	}
	if s.grant == nil {
		return errEarlyHello
	}
	if g.name != nil {
		s.name = string(*g.name)
	}
	out := b.out
	out.isRESP3 = g.protocol == 3
	out.pairs(7)
	out.texts("server", "cistern", "version", redisVersion, "proto")
	out.integer(g.protocol)
	out.text("id")
	out.integer(s.id)
	out.texts("mode", "standalone", "role", "master", "modules")
	out.array(0)
	return nil
}

func (b *batch) protocol() int {
	if b.out.isRESP3 {
		return 3
	}
	return 2
}

func checkName(name []byte) error {
	switch {
	case len(name) > maxNameBytes:
		return errLongName
	case slices.ContainsFunc(name, func(char byte) bool { return char <= ' ' || char > '~' }):
		return errBadName
	default:
		return nil
	}
}

// clientArgs has how many arguments follow each subcommand of CLIENT, but for TRACKING.
var clientArgs = map[string]int{"id": 0, "getname": 0, "info": 0, "setname": 1, "setinfo": 2, "no-evict": 1, "no-touch": 1, "caching": 1}

func (b *batch) client(c *call) error {
	s := b.session
	verb := lowered(c.args[0])
	args := c.args[1:]
	if count, ok := clientArgs[verb]; ok && len(args) != count {
		return errArity("client|" + verb)
	}
	switch verb {
	case "id":
		b.out.integer(s.id)
	case "info":
		b.out.document(fmt.Sprintf("id=%d addr=%s laddr=%s name=%s db=0 resp=%d\n", s.id, s.conn.RemoteAddr(), s.conn.LocalAddr(), s.name, b.protocol()))
	case "getname":
		if s.name == "" {
			b.out.null()
		} else {
			b.out.text(s.name)
		}
	default:
		if err := s.setOption(verb, args); err != nil {
			return err
		}
		b.out.ok()
	}
	return nil
}

// setOption accepts what changes nothing here, since clients send it as they connect.
func (s *session) setOption(verb string, args [][]byte) error {
	switch verb {
	case "setname":
		err := checkName(args[0])
		if err == nil {
			s.name = string(args[0])
		}
		return err
	case "setinfo":
		if !isWord(args[0], "lib-name") && !isWord(args[0], "lib-ver") {
			return errs.Invalid("Unrecognized option '%.128s'", args[0])
		}
		return nil
	case "no-evict", "no-touch":
		if !isWord(args[0], "on") && !isWord(args[0], "off") {
			return errSyntax
		}
		return nil
	case "tracking":
		// With OPTIN, which rueidis asks for by default, nothing is cached until CLIENT CACHING has succeeded.
		if len(args) == 1 && isWord(args[0], "off") || len(args) == 2 && isWord(args[0], "on") && isWord(args[1], "optin") {
			return nil
		}
		return errTracking
	case "caching":
		return errTracking
	default:
		return errUnknownSubcommand([]byte(verb))
	}
}
