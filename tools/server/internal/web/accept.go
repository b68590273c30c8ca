package web

import (
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The media types of rows.
const (
	TypeJSON    = "application/json"
	TypeJSONL   = "application/jsonl"
	TypeNDJSON  = "application/x-ndjson" // the same, by its older name
	TypeArrow   = "application/vnd.apache.arrow.stream"
	TypeCSV     = "text/csv"
	TypeParquet = "application/vnd.apache.parquet"
)

// Negotiate returns the media type that a request prefers of those on offer, or the first of its equals.
func Negotiate(r *http.Request, offers ...string) (string, error) {
	accept := strings.Join(r.Header["Accept"], ",")
	if accept == "" || accept == "*/*" {
		return offers[0], nil
	}
	if slices.Contains(offers, accept) {
		return accept, nil
	}
	var best string
	var bestPreference preference
	for _, offer := range offers {
		if p := preferenceFor(offer, accept); p.beats(bestPreference) {
			best = offer
			bestPreference = p
		}
	}
	if best == "" {
		return "", Refuse(http.StatusNotAcceptable, "not_acceptable", "Accept allows none of this route's types: %s", strings.Join(offers, ", "))
	}
	return best, nil
}

type preference struct {
	quality   float64
	precision int // 1 for */*, 2 for application/* and 3 for the type itself
}

func (p preference) beats(other preference) bool {
	if p.quality != other.quality {
		return p.quality > other.quality
	}
	return p.quality > 0 && p.precision > other.precision
}

// preferenceFor goes by the most precise of the ranges that include a type.
func preferenceFor(offer, accept string) (p preference) {
	family, _, _ := strings.Cut(offer, "/")
	for item := range strings.SplitSeq(accept, ",") {
		name, parameters, err := mime.ParseMediaType(item)
		precision := 1 + slices.Index([]string{"*/*", family + "/*", offer}, name)
		if err != nil || precision <= p.precision {
			continue
		}
		p = preference{1, precision}
		if quality, err := strconv.ParseFloat(parameters["q"], 64); err == nil {
			p.quality = quality
		}
	}
	return p
}
