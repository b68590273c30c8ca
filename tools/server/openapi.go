package server

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var openAPI []byte

func (s *Server) sendOpenAPI(w http.ResponseWriter, _ *http.Request, _ *table) error {
	return s.send(w, http.StatusOK, "application/yaml", openAPI)
}
