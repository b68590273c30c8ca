package server

import (
	"slices"

	"github.com/cistern/cistern/tools/server/internal/settings"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// newSettings returns those of a configuration that has been checked. Each group needs a Maintain.
func (s *Server) newSettings(c *Config) *settings.Settings {
	next := &settings.Settings{Tables: make([]*settings.Table, len(c.Tables)), Tokens: c.tokens(), Certificate: c.Certificate}
	for _, wanted := range c.everyGroup() {
		var members []tables.Config
		for _, name := range wanted.Tables {
			members = append(members, c.ofTable(c.Tables[c.indexOf(name)], s.disk))
		}
		g := tables.NewGroup(s.life, wanted.Name, members, s.log)
		next.Groups = append(next.Groups, g)
		for _, t := range g.Tables() {
			place := c.indexOf(t.Name)
			next.Tables[place] = settingsOfTable(t, c.Tables[place])
		}
	}
	return next
}

func settingsOfTable(t *tables.Table, c TableConfig) *settings.Table {
	return &settings.Table{Table: t, Required: c.Required}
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
