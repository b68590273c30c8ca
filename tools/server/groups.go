package server

import (
	"net/http"

	"github.com/cistern/cistern/tools/server/internal/tables"
	"github.com/cistern/cistern/tools/server/internal/web"
)

func (s *Server) listGroups(w http.ResponseWriter, r *http.Request, _ *tables.Table) error {
	if err := new(web.Parameters).Parse(r.URL.RawQuery); err != nil {
		return err
	}
	caller := web.CallerOf(r)
	statuses := []tables.GroupStatus{}
	for _, g := range caller.Settings.Groups {
		if g.Name != "" && caller.Grant.Reads(g.Tables()[0].Name) { // and so it reads them all
			statuses = append(statuses, g.Status())
		}
	}
	return s.replier.SendJSON(w, map[string][]tables.GroupStatus{"groups": statuses})
}
