package server

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/reader"
)

// adminRoutes are the routes that change tables, and those of the admin UI.
func (s *Server) adminRoutes() []route { return nil }

// activity is what the admin UI shows of a table's reads. Its zero value is ready.
type activity struct{}

// noteRead is told of each key that is read, and of where each scan starts. The key is lent.
func (*activity) noteRead(*engine.Version, cell.Row) {}

// noteFetch is told of each read of Redis or the store.
func (*activity) noteFetch(reader.Fetch) {}
