package web

import (
	"context"
	"net/http"

	"github.com/cistern/cistern/internal/table"
	"github.com/cistern/cistern/tools/server/internal/tables"
)

// NameVersion says in a reply's header which version and edition it is from, in place of any that it has said.
func NameVersion(w http.ResponseWriter, v *tables.Version) {
	header := w.Header()
	header["Cistern-Version"] = v.NameAsList()
	if edition := v.EditionAsList(); edition != nil {
		header["Cistern-Edition"] = edition
	} else {
		delete(header, "Cistern-Edition")
	}
}

// Read is t.Read, and names the version in the reply's header.
func Read(ctx context.Context, w http.ResponseWriter, t *tables.Table, version string, read tables.ReadFunc) error {
	return t.Read(ctx, version, func(c *table.Call, v *tables.Version) error {
		NameVersion(w, v)
		return read(c, v)
	})
}
