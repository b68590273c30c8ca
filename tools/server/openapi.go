package server

import (
	_ "embed"
	"net/http"

	"github.com/cistern/cistern/tools/server/internal/tables"
)

//go:embed openapi.yaml
var openAPI []byte

func (s *Server) sendOpenAPI(w http.ResponseWriter, _ *http.Request, _ *tables.Table) error {
	return s.replier.Send(w, "application/yaml", openAPI)
}
