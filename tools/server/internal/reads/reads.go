// Package reads is the HTTP front end for any client: gets, batches, scans and explanations, as JSON or Arrow.
package reads

import (
	"net/http"

	"github.com/cistern/cistern/tools/server/internal/admission"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// API has the handlers.
type API struct {
	web.Replier
	Limits *admission.Limits
}

// readRowsRequest reads what a batch and a scan have in common, and their body.
func readRowsRequest(w http.ResponseWriter, r *http.Request, body any, offers ...string) (p web.Parameters, mediaType string, err error) {
	if err := p.Parse(r.URL.RawQuery, "columns", "version"); err != nil {
		return p, "", err
	}
	mediaType, err = web.Negotiate(r, offers...)
	if err != nil {
		return p, "", err
	}
	return p, mediaType, web.ReadJSON(w, r, body)
}
