package server

import (
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server/internal/access"
)

// EveryTable stands for them all, as the only one of a token's Tables.
const EveryTable = "*"

const (
	leastSecretBytes = 16
	// The log gives these names to AdminToken and ReadToken. No other token can have them.
	adminTokenName = "(admin)"
	readTokenName  = "(read)"
)

// TokenConfig is a named token. It has just one of Tables, Metrics and Admin.
type TokenConfig struct {
	// Name is for the log, and Secret is what callers send: at least 16 characters.
	Name, Secret string
	// Tables are those that it reads. It has all of a group's, or none.
	Tables []string
	// Metrics allows only the metrics, and Admin everything.
	Metrics, Admin bool
	// Origin, such as a file and line, starts any error about it.
	Origin string
}

func (t *TokenConfig) grant() *access.Grant {
	grant := &access.Grant{Name: t.Name}
	switch {
	case t.Admin:
		grant.Scope = access.Admin
	case t.Metrics:
		grant.Scope = access.Metrics
	case slices.Contains(t.Tables, EveryTable):
		grant.Scope = access.AllTables
	default:
		grant.Tables = slices.Clone(t.Tables)
	}
	return grant
}

func (c *Config) tokens() *access.Tokens {
	grants := map[string]*access.Grant{}
	if c.AdminToken != "" {
		grants[c.AdminToken] = &access.Grant{Name: adminTokenName, Scope: access.Admin}
	}
	if c.ReadToken != "" {
		grants[c.ReadToken] = &access.Grant{Name: readTokenName, Scope: access.AllTables}
	}
	for _, t := range c.Tokens {
		grants[t.Secret] = t.grant()
	}
	return access.NewTokens(grants)
}

func (c *Config) checkTokens() error {
	switch {
	case !isSendable(c.AdminToken + c.ReadToken):
		return errs.Invalid("a token must be printable ASCII, with no spaces or line ends")
	case c.ReadToken != "" && c.ReadToken == c.AdminToken:
		return errs.Invalid("the read token is the same as the admin token, so every reader could change the tables")
	}
	for i, t := range c.Tokens {
		if err := c.checkToken(t, c.Tokens[:i]); err != nil {
			return at(t.Origin, err)
		}
	}
	if c.Exposed && !c.Anonymous && !c.tokens().AreNeeded() {
		return errs.Invalid("other machines could read every table: set CISTERN_READ_TOKEN, configure tokens or, if they are meant to, pass --anonymous")
	}
	return nil
}

func isSendable(secret string) bool {
	return !strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' })
}

func (c *Config) checkToken(t TokenConfig, earlier []TokenConfig) error {
	twin := slices.IndexFunc(earlier, func(other TokenConfig) bool { return other.Secret == t.Secret })
	hasTables := len(t.Tables) > 0
	switch {
	case !tableName.MatchString(t.Name):
		return errs.Invalid("%q cannot name a token: use up to 128 letters, digits and _, with . or - after the first", t.Name)
	case slices.ContainsFunc(earlier, func(other TokenConfig) bool { return other.Name == t.Name }):
		return errs.Invalid("two tokens are named %q", t.Name)
	case len(t.Secret) < leastSecretBytes || !isSendable(t.Secret):
		return errs.Invalid("the secret of token %q must be %d or more characters of printable ASCII, with no spaces or line ends", t.Name, leastSecretBytes)
	case twin >= 0:
		return errs.Invalid("tokens %q and %q have the same secret", earlier[twin].Name, t.Name)
	case t.Secret == c.AdminToken || t.Secret == c.ReadToken:
		return errs.Invalid("token %q has the same secret as the read token or the admin token", t.Name)
	case hasTables == (t.Metrics || t.Admin) || t.Metrics && t.Admin:
		return errs.Invalid("token %q needs just one of tables, metrics and admin", t.Name)
	case c.Anonymous && !t.Admin:
		return errs.Invalid("an anonymous server lets anyone read, but token %q would have every reader need one: remove one or the other", t.Name)
	case slices.Equal(t.Tables, []string{EveryTable}):
		return nil
	}
	return c.checkTablesOf(t)
}

func (c *Config) checkTablesOf(t TokenConfig) error {
	for i, name := range t.Tables {
		switch {
		case !tableName.MatchString(name): // it is not quoted, since it may be a secret in the wrong place
			return errs.Invalid("item %d of the tables of token %q is not a table's name: give names, or only %q", i+1, t.Name, EveryTable)
		case c.indexOf(name) < 0:
			return errs.Invalid("token %q has the table %q, but no table has that name", t.Name, name)
		}
	}
	has := func(name string) bool { return slices.Contains(t.Tables, name) }
	for _, g := range c.Groups {
		lacking := slices.DeleteFunc(slices.Clone(g.Tables), has)
		if len(lacking) > 0 && len(lacking) < len(g.Tables) {
			return errs.Invalid("token %q has part of the group %q, whose tables show each other's editions and problems: "+
				"give it %s too, or serve its table under a second name, outside the group", t.Name, g.Name, strings.Join(lacking, ", "))
		}
	}
	return nil
}
