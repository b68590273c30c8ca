package server

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
)

const (
	typeJSON   = "application/json"
	typeJSONL  = "application/jsonl"
	typeNDJSON = "application/x-ndjson" // the same, by its older name
	typeArrow  = "application/vnd.apache.arrow.stream"
)

// negotiate returns the media type that a request likes best of those on offer, or the first of its equals.
func negotiate(r *http.Request, offers ...string) (string, error) {
	accept := strings.Join(r.Header["Accept"], ",")
	if accept == "" || accept == "*/*" || accept == offers[0] {
		return offers[0], nil
	}
	var best string
	var bestLiking liking
	for _, offer := range offers {
		if l := likingFor(offer, accept); l.quality > bestLiking.quality || l.quality > 0 && l.quality == bestLiking.quality && l.precision > bestLiking.precision {
			best, bestLiking = offer, l
		}
	}
	if best == "" {
		return "", refuse(http.StatusNotAcceptable, codeNotAcceptable, "Accept allows none of this route's types: %s", strings.Join(offers, ", "))
	}
	return best, nil
}

type liking struct {
	quality   float64
	precision int // 1 for */*, 2 for application/* and 3 for the type itself
}

// likingFor goes by the most precise of the ranges that include a type.
func likingFor(offer, accept string) (l liking) {
	for item := range strings.SplitSeq(accept, ",") {
		name, parameters, err := mime.ParseMediaType(item)
		precision := map[string]int{"*/*": 1, "application/*": 2, offer: 3}[name]
		if err != nil || precision <= l.precision {
			continue
		}
		l = liking{1, precision}
		if quality, err := strconv.ParseFloat(parameters["q"], 64); err == nil {
			l.quality = quality
		}
	}
	return l
}
