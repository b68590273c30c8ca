package selection

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/query"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

var (
	operatorPattern = regexp.MustCompile(`[!<>=]=|<>|[<>=]|(?i)\sin(\s|\()|\sis\s+(not\s+)?null\s*$`)
	joinPattern     = regexp.MustCompile(`(?i)(\s(and|or)[\s(]|&&|\|\|)[\s(]*`)
	// operatorNames gives package reader's name for the spellings that differ from it, less their spaces.
	operatorNames = map[string]string{"==": "=", "<>": "!=", "in(": "in", "isnull": "null", "isnotnull": "notnull"}
)

// ParseCondition reads a condition in text. A column's name needs no quotes, whatever it holds: the condition is split at
// the last operator that follows one.
func ParseCondition(s string, columns []schema.Column, spelling text.Spelling) (reader.Cond, error) {
	err := errs.Invalid("write COL=V, with one of = != < <= > >=, or 'COL in A,B', 'COL is null' or 'COL is not null'")
	for _, span := range slices.Backward(operatorPattern.FindAllStringIndex(s, -1)) {
		var at int
		if at, err = schema.Find(columns, strings.TrimSpace(s[:span[0]])); err != nil {
			continue
		}
		spelled := strings.ToLower(strings.Join(strings.Fields(s[span[0]:span[1]]), ""))
		operand := s[span[1]:]
		cond := reader.Cond{Column: columns[at].Name, Op: spelled}
		if name, ok := operatorNames[spelled]; ok {
			cond.Op = name
		}
		if spelled == "in(" {
			operand = "(" + operand
		}
		cond.Value, err = parseOperand(cond.Op, strings.TrimSpace(operand), &columns[at].Type, columns, spelling)
		return cond, err
	}
	return reader.Cond{}, err
}

// CountOperators counts what looks like an operator, an "and" or an "or". ParseCondition may take time as its square.
func CountOperators(s string) int {
	return len(operatorPattern.FindAllStringIndex(s, -1)) + len(joinPattern.FindAllStringIndex(s, -1))
}

func parseOperand(op, s string, t *schema.Type, columns []schema.Column, spelling text.Spelling) (any, error) {
	arity, err := query.ArityOf(op, t)
	switch {
	case err != nil: // the pattern finds only operators that exist
		return nil, fmt.Errorf("%w: write 'is null' or 'is not null'", err)
	case arity == query.NoValue:
		return nil, nil
	case arity == query.OneValue:
		word, _, _, err := cutValue(s, "", columns)
		if err != nil {
			return nil, err
		}
		return ParseValue(word, t, spelling)
	case strings.HasPrefix(s, "(") && strings.HasSuffix(s, ")"):
		s = s[1 : len(s)-1]
	}
	var values []any
	for more := true; more; {
		var word string
		var err error
		if word, s, more, err = cutValue(s, ",", columns); err != nil {
			return nil, err
		}
		value, err := ParseValue(word, t, spelling)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// cutValue takes a value from the start of s, up to the separator if that is not empty. Single or double quotes
// protect separators and outer spaces; within them, a quote is doubled.
func cutValue(s, separator string, columns []schema.Column) (value, rest string, more bool, err error) {
	s = strings.TrimSpace(s)
	if s == "" || s[0] != '\'' && s[0] != '"' {
		if separator != "" {
			s, rest, more = strings.Cut(s, separator)
		}
		return strings.TrimSpace(s), rest, more, checkNotJoined(s, columns)
	}
	quote := s[:1]
	for rest = s; strings.HasPrefix(rest, quote); {
		part, after, closed := strings.Cut(rest[1:], quote)
		if !closed {
			return "", "", false, errs.Invalid("the quote that starts %s is never closed", s)
		}
		value += quote + part
		rest = after
	}
	rest = strings.TrimSpace(rest)
	if rest != "" && (separator == "" || !strings.HasPrefix(rest, separator)) {
		return "", "", false, errs.Invalid("%q follows a closing quote", rest)
	}
	return value[1:], strings.TrimPrefix(rest, separator), rest != "", nil
}

// checkNotJoined refuses an unquoted value that goes on to another condition, as in "name!=a and n=2". Taken as
// text, that would select nearly every row.
func checkNotJoined(value string, columns []schema.Column) error {
	for _, join := range joinPattern.FindAllStringIndex(value, -1) {
		next := value[join[1]:]
		for _, operator := range operatorPattern.FindAllStringIndex(next, -1) {
			if _, err := schema.Find(columns, strings.TrimSpace(next[:operator[0]])); err == nil {
				return errs.Invalid("%q looks like a second condition: give each a where of its own, all of which must hold, "+
					"or quote the value if it is all text", next)
			}
		}
	}
	return nil
}

// ParseValue reads a value in text as the Go value that package reader takes.
func ParseValue(s string, t *schema.Type, spelling text.Spelling) (any, error) {
	parsed, err := spelling.Parse(s, t)
	if err != nil {
		return nil, err
	}
	return cell.Value(&parsed, t), nil
}
