// Package reads is the HTTP front end for any client: gets, batches, scans and explanations, as JSON or Arrow, and scans
// as CSV or Parquet too.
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
	// MaxSpoolBytes bounds the temporary files of the scans that are read by ranges.
	MaxSpoolBytes int64

	downloads downloads
}

// readQuery fills p with the known parameters, and chooses among the media types on offer.
func readQuery(r *http.Request, p *web.Parameters, known []string, offers ...string) (style, error) {
	if err := p.Parse(r.URL.RawQuery, known...); err != nil {
		return style{}, err
	}
	mediaType, err := web.Negotiate(r, offers...)
	if err != nil {
		return style{}, err
	}
	return styleOf(mediaType, p)
}
