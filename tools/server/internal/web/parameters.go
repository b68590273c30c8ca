package web

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// Parameters are those of a read's query.
type Parameters struct {
	Version, Columns string
	Key              []string
	// Others has the rest, which their readers must check.
	Others url.Values
}

// Parse accepts the named parameters. For version and columns it allocates only if they have escapes.
func (p *Parameters) Parse(query string, known ...string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, escaped, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(escaped)
		single := &p.Version
		if name == "columns" {
			single = &p.Columns
		}
		switch {
		case !slices.Contains(known, name):
			return errUnknownParameter(name, known)
		case err != nil:
			return errs.Invalid("parameter %s: %w", name, err)
		case name == "key":
			p.Key = append(p.Key, value)
		case name != "version" && name != "columns":
			if p.Others == nil {
				p.Others = url.Values{}
			}
			p.Others.Add(name, value)
		case value == "":
			return errs.Invalid("parameter %s is empty", name)
		case *single != "":
			return errs.Invalid("parameter %s is given twice", name)
		default:
			*single = value
		}
	}
	return nil
}

// QueryOf returns an admin route's parameters, each of which must be known and given once.
func QueryOf(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, errs.Invalid("the query: %.200s", err.Error())
	}
	for name, values := range query {
		switch {
		case !slices.Contains(known, name):
			return nil, errUnknownParameter(name, known)
		case len(values) > 1 || values[0] == "":
			return nil, errs.Invalid("parameter %s takes exactly one value", name)
		}
	}
	return query, nil
}

// NumberIn returns a parameter from 1 to most, or byDefault if it is absent.
func NumberIn(query url.Values, name string, byDefault, most int64) (int64, error) {
	if !query.Has(name) {
		return byDefault, nil
	}
	n, err := strconv.ParseInt(query.Get(name), 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, errs.Invalid("parameter %s is a whole number from 1 to %d", name, most)
	}
	return n, nil
}

func errUnknownParameter(name string, known []string) error {
	return errs.Invalid("unknown parameter %.100q: this route takes [%s]", name, strings.Join(known, ", "))
}
