// Package access turns a token into what its bearer may do, for every front end.
package access

import (
	"crypto/sha256"
	"slices"
)

// Scope is the kind of thing that a token allows.
type Scope uint8

// The scopes.
const (
	SomeTables Scope = iota // reading the tables that it lists
	Metrics                 // the metrics, and no table
	AllTables               // reading every table, and the metrics
	Admin                   // everything
)

// Grant is what the bearer of a token may do. It does not change.
type Grant struct {
	// Name is the token's, for the log. It is "" for a caller who needs none.
	Name  string
	Scope Scope
	// Tables are the names that SomeTables stands for.
	Tables []string
}

// Reads reports whether the bearer may read a table. If not, a front end must answer as if there were no such table.
// A grant has all the tables of a group or none, since their states and errors tell of each other.
func (g *Grant) Reads(table string) bool {
	return g.ReadsAll() || g.Scope == SomeTables && slices.Contains(g.Tables, table)
}

// ReadsAll reports whether the bearer may also see figures that are summed over all the tables.
func (g *Grant) ReadsAll() bool { return g.Scope == AllTables || g.Scope == Admin }

// SeesMetrics reports whether the bearer may see the metrics, which name every table.
func (g *Grant) SeesMetrics() bool { return g.Scope != SomeTables }

// Tokens are those that a server accepts. They do not change.
type Tokens struct {
	// byDigest is keyed so that the time of a search says nothing of any secret.
	byDigest  map[[sha256.Size]byte]*Grant
	anonymous *Grant
}

// NewTokens keeps the grants, by their secrets. While all are for Admin, anyone may read.
func NewTokens(bySecret map[string]*Grant) *Tokens {
	t := &Tokens{byDigest: map[[sha256.Size]byte]*Grant{}, anonymous: &Grant{Scope: AllTables}}
	for secret, grant := range bySecret {
		t.byDigest[sha256.Sum256([]byte(secret))] = grant
		if grant.Scope != Admin {
			t.anonymous = nil
		}
	}
	return t
}

// AreNeeded reports whether a caller needs a token to read.
func (t *Tokens) AreNeeded() bool { return t.anonymous == nil }

// Grant returns what a caller may do, or nil for nothing. A secret that is unknown counts as none, which is "".
func (t *Tokens) Grant(secret string) *Grant {
	if secret == "" {
		return t.anonymous
	}
	var room [128]byte // so that it need not allocate
	if grant := t.byDigest[sha256.Sum256(append(room[:0], secret...))]; grant != nil {
		return grant
	}
	return t.anonymous
}
