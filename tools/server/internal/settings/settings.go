// Package settings has what a reload replaces, for every front end: the tables, the tokens and the certificate.
//
//	now := current.Hold() // for one request or command, and never while a connection is idle
//	defer now.Release()
//	grant := now.Tokens.Grant(secret) // nil if it is refused
//	t := now.Table(grant, name)       // nil if it is absent or hidden
//
// A connection may keep its grant for as long as Hold returns the same pointer.
package settings

import (
	"crypto/tls"
	"sync"
	"sync/atomic"

	"github.com/cistern/cistern/tools/server/internal/access"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// Settings do not change once they are current.
type Settings struct {
	// Tables are in the configured order.
	Tables []*Table
	// Groups are the configured ones, in order, and then one for each table that is by itself.
	Groups []*tables.Group
	Tokens *access.Tokens
	// Certificate is nil if the server has none. A reload cannot change that.
	Certificate *tls.Certificate

	byName map[string]*Table
	// holds has one for being current, and one for each Hold.
	holds atomic.Int64
	ended sync.Once
}

// Table is a served table, with those of its settings that can change while it stays open.
type Table struct {
	*tables.Table
	// Required keeps the server from being ready until the table is open, and WaitForMirror until it is mirrored too.
	Required, WaitForMirror bool
	// A Redis key is KeyPrefix and the values of the table's key, with KeySeparator between them. No table's prefix
	// starts with another's.
	KeyPrefix, KeySeparator string
}

// Table returns nil if there is none of that name, or the grant does not read it.
func (s *Settings) Table(grant *access.Grant, name string) *Table {
	if !grant.Reads(name) {
		return nil
	}
	return s.byName[name]
}

// Named is Table for the server's own use, whoever is asking.
func (s *Settings) Named(name string) *Table { return s.byName[name] }

// Release undoes Hold.
func (s *Settings) Release() {
	if s.holds.Add(-1) == 0 {
		s.ended.Do(s.releaseGroups) // a Hold that came too late brings the count to zero again
	}
}

func (s *Settings) releaseGroups() {
	for _, g := range s.Groups {
		g.Release()
	}
}

// Current has the settings that are in force. It needs a Replace before any other call.
type Current struct{ settings atomic.Pointer[Settings] }

// Hold returns the settings. No reload closes any of their tables until Release.
func (c *Current) Hold() *Settings {
	for {
		s := c.settings.Load()
		s.holds.Add(1)
		if c.settings.Load() == s {
			return s
		}
		s.Release()
	}
}

// Replace takes over the next settings. A group closes once no settings that are current or held have it.
func (c *Current) Replace(next *Settings) {
	next.byName = make(map[string]*Table, len(next.Tables))
	for _, t := range next.Tables {
		next.byName[t.Name] = t
	}
	for _, g := range next.Groups {
		g.Retain()
	}
	next.holds.Store(1)
	if old := c.settings.Swap(next); old != nil {
		old.Release()
	}
}

// TLS returns a new configuration that gives each handshake the current certificate, or nil if the server has none.
func (c *Current) TLS() *tls.Config {
	if c.settings.Load().Certificate == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return c.settings.Load().Certificate, nil
	}}
}
