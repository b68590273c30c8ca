package server

import (
	"net/http"

	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

func (s *Server) formGroups() {
	isGrouped := map[string]bool{}
	for _, g := range s.config.Groups {
		var members []*tables.Table
		for _, name := range g.Tables {
			members = append(members, s.tables[s.config.indexOf(name)])
			isGrouped[name] = true
		}
		s.groups = append(s.groups, tables.NewGroup(g.Name, members...))
	}
	for _, t := range s.tables {
		if !isGrouped[t.Name] {
			s.groups = append(s.groups, tables.Alone(t))
		}
	}
}

// groupStatuses has one for each configured group.
func (s *Server) groupStatuses() []tables.GroupStatus {
	statuses := make([]tables.GroupStatus, len(s.config.Groups))
	for i := range statuses {
		statuses[i] = s.groups[i].Status()
	}
	return statuses
}

func (s *Server) listGroups(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	if err := new(web.Parameters).Parse(r.URL.RawQuery); err != nil {
		return err
	}
	return s.replier.SendJSON(w, map[string][]tables.GroupStatus{"groups": s.groupStatuses()})
}
