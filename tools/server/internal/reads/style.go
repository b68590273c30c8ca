package reads

import (
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server/internal/request"
	"github.com/cistern/cistern/tools/server/internal/web"
)

// style is how a reply spells its rows.
type style struct {
	mediaType    string
	int64Strings bool
	exactCSV     bool
}

// styleOf refuses an option that would do nothing in the media type.
func styleOf(mediaType string, p *web.Parameters) (s style, err error) {
	s.mediaType = mediaType
	if p.Others == nil {
		return s, nil
	}
	s.int64Strings, err = request.IsChosen(p.Others, "int64", "number", "string")
	if err != nil {
		return s, err
	}
	s.exactCSV, err = request.IsChosen(p.Others, "exact_csv", "false", "true")
	switch {
	case err != nil:
		return s, err
	case s.int64Strings && mediaType != web.TypeJSON && mediaType != web.TypeJSONL && mediaType != web.TypeNDJSON:
		return s, errs.Invalid("parameter int64 is for JSON, but this reply is %s", mediaType)
	case s.exactCSV && mediaType != web.TypeCSV:
		return s, errs.Invalid("parameter exact_csv is for CSV, but this reply is %s", mediaType)
	default:
		return s, nil
	}
}

func (s style) contentType() string {
	if s.mediaType == web.TypeCSV {
		return web.TypeCSV + "; charset=utf-8"
	}
	return s.mediaType
}
