package server

import (
	"slices"

	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// newSettings returns those of a configuration that has been checked. It takes from the old ones each group that is
// unchanged, and returns the rest, which need a Maintain.
func (s *Server) newSettings(c *Config, old *settings.Settings) (next *settings.Settings, added []*tables.Group) {
	next = &settings.Settings{Tables: make([]*settings.Table, len(c.Tables)), Tokens: c.tokens(), Certificate: c.Certificate}
	for _, wanted := range c.everyGroup() {
		var members []tables.Config
		for _, name := range wanted.Tables {
			members = append(members, c.ofTable(c.Tables[c.indexOf(name)], s.disk))
		}
		g := findGroup(old.Groups, wanted.Name, members)
		if g == nil {
			g = s.newGroup(wanted.Name, members, old)
			added = append(added, g)
		}
		next.Groups = append(next.Groups, g)
		for _, t := range g.Tables() {
			place := c.indexOf(t.Name)
			next.Tables[place] = settingsOfTable(t, c.Tables[place])
		}
	}
	return next, added
}

func settingsOfTable(t *tables.Table, c TableConfig) *settings.Table {
	return &settings.Table{
		Table:         t,
		Required:      c.Required || c.WaitForMirror,
		WaitForMirror: c.WaitForMirror,
		KeyPrefix:     c.keyPrefix(),
		KeySeparator:  c.keySeparator(),
	}
}

func findGroup(groups []*tables.Group, name string, members []tables.Config) *tables.Group {
	for _, g := range groups {
		if g.Name == name && slices.EqualFunc(g.Tables(), members, (*tables.Table).IsSameAs) {
			return g
		}
	}
	return nil
}

func (s *Server) newGroup(name string, members []tables.Config, old *settings.Settings) *tables.Group {
	g := tables.NewGroup(s.life, name, members, s.log)
	for _, t := range g.Tables() {
		if replaced := old.Named(t.Name); replaced != nil {
			t.Replace(replaced.Table)
		}
	}
	return g
}

// everyGroup returns the configured ones, and then one with no name for each table that is by itself.
func (c *Config) everyGroup() []GroupConfig {
	groups := slices.Clone(c.Groups)
	for _, t := range c.Tables {
		if !slices.ContainsFunc(c.Groups, func(g GroupConfig) bool { return slices.Contains(g.Tables, t.Name) }) {
			groups = append(groups, GroupConfig{Tables: []string{t.Name}})
		}
	}
	return groups
}
