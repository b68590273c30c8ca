package request

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/tools/internal/selection"
)

// maxOperators bounds the time that a query's conditions take to parse.
const maxOperators = 200

// ScanParameters are the names that ScanFromQuery reads.
var ScanParameters = []string{"prefix", "prefixes", "start", "after", "end", "through", "where", "reverse", "limit", "limit_each"}

// ScanFromQuery reads a scan from a URL's parameters. As on the command line, each repeat of a prefix or a bound is for
// the next key column.
func ScanFromQuery(parameters url.Values) (b Scan, err error) {
	for _, key := range []struct {
		name string
		into *jsontext.Value
	}{{"prefix", &b.prefix}, {"start", &b.Start}, {"after", &b.After}, {"end", &b.End}, {"through", &b.Through}} {
		if !parameters.Has(key.name) {
			continue
		}
		*key.into, err = json.Marshal(parameters[key.name])
		if err != nil {
			return b, errs.Invalid("parameter %s is not UTF-8", key.name)
		}
	}
	b.whereAsText = parameters["where"]
	b.Prefixes, err = prefixesIn(parameters)
	if err != nil {
		return b, err
	}
	b.Reverse, err = IsChosen(parameters, "reverse", "false", "true")
	if err != nil {
		return b, err
	}
	b.Limit, err = countIn(parameters, "limit")
	if err != nil {
		return b, err
	}
	b.LimitEach, err = countIn(parameters, "limit_each")
	return b, err
}

// single returns a parameter that may be given once, or "" if it is absent.
func single(parameters url.Values, name string) (string, error) {
	switch values := parameters[name]; {
	case len(values) == 0:
		return "", nil
	case len(values) > 1:
		return "", errs.Invalid("parameter %s is given twice", name)
	case values[0] == "":
		return "", errs.Invalid("parameter %s is empty", name)
	default:
		return values[0], nil
	}
}

// IsChosen reads a parameter that has one of two values.
func IsChosen(parameters url.Values, name, byDefault, chosen string) (bool, error) {
	value, err := single(parameters, name)
	if err == nil && value != "" && value != byDefault && value != chosen {
		err = errs.Invalid("parameter %s is %s or %s, not %.100q", name, chosen, byDefault, value)
	}
	return value == chosen, err
}

func countIn(parameters url.Values, name string) (*uint64, error) {
	value, err := single(parameters, name)
	if value == "" {
		return nil, err
	}
	count, err := strconv.ParseUint(value, 10, 64)
	if err != nil {
		return nil, errs.Invalid("parameter %s is a whole number, 0 or more, not %.100q", name, value)
	}
	return &count, nil
}

func prefixesIn(parameters url.Values) (array, error) {
	value, err := single(parameters, "prefixes")
	switch {
	case value == "":
		return nil, err
	case parameters.Has("prefix"):
		return nil, errs.Invalid("give prefix or prefixes, not both")
	case value[0] != '[' || !jsontext.Value(value).IsValid():
		return nil, errs.Invalid("parameter prefixes is a JSON array, such as [1,2] or [[1,2],[1,3]], not %.100q", value)
	default:
		return array(value), nil
	}
}

// parseConditions reads conditions as the command line does.
func parseConditions(where []string, s *format.Schema, budget *byteBudget) (conditions []query.Cond, _ error) {
	operators := 0
	for _, spelled := range where {
		operators += selection.CountOperators(spelled)
		if operators > maxOperators {
			return nil, wire.Refuse(wire.TooLarge, "the where parameters are over the limit of %d operators: send them in a POST's body", maxOperators)
		}
		cond, err := selection.ParseCondition(spelled, s.Columns, text.Spelling{})
		if err != nil {
			return nil, fmt.Errorf("where %.100q: %w", spelled, err)
		}
		values, _ := cond.Value.([]any)
		if len(values) > wire.MaxKeys {
			return nil, wire.Refuse(wire.TooLarge, "where %.100q: its values are %v", spelled, errLongList)
		}
		if err := budget.spend(conditionBytes + len(spelled) + valueBytes*len(values)); err != nil {
			return nil, err
		}
		conditions = append(conditions, cond)
	}
	return conditions, nil
}
