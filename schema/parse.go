package schema

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cistern/cistern/internal/errs"
)

// ParseType reads a type such as int64, decimal(9,2), list<string>, map<string,float64> or
// struct<a:int32 not null,"b c":date>, in any letter case. Nested values may be null unless marked.
func ParseType(text string) (Type, error) {
	p := typeParser{rest: text}
	t, err := p.parseType(0)
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = fmt.Errorf("unexpected %q", p.rest)
	}
	if err == nil {
		err = new(validator).checkType(t, 0)
	}
	if err != nil {
		return Type{}, errs.Invalid("type %q: %w", text, err)
	}
	return t, nil
}

type typeParser struct{ rest string }

func (p *typeParser) parseType(depth int) (Type, error) {
	word := strings.ToLower(p.word())
	at := slices.Index(kindNames[:], word)
	if at < int(Bool) {
		return Type{}, fmt.Errorf("%q is not one of %s", word, strings.Join(kindNames[Bool:], ", "))
	}
	switch kind := Kind(at); {
	case kind == Decimal:
		return p.parseDecimal()
	case kind.Nested():
		return p.parseNested(kind, depth)
	default:
		return Type{Kind: kind}, nil
	}
}

func (p *typeParser) parseDecimal() (Type, error) {
	opened := p.take("(")
	precision, precisionErr := strconv.Atoi(p.word())
	separated := p.take(",")
	scale, scaleErr := strconv.Atoi(p.word())
	if !opened || precisionErr != nil || !separated || scaleErr != nil || !p.take(")") {
		return Type{}, errors.New("write a decimal as decimal(PRECISION,SCALE)")
	}
	return DecimalOf(precision, scale), nil
}

func (p *typeParser) parseNested(kind Kind, depth int) (Type, error) {
	if depth == MaxDepth {
		return Type{}, errTooDeep
	}
	if !p.take("<") {
		return Type{}, fmt.Errorf("%s needs its contents between < and >", kind)
	}
	var fields []Column
	for more := true; more; more = p.take(",") {
		field, err := p.parseField(kind == Struct, depth+1)
		if err != nil {
			return Type{}, err
		}
		fields = append(fields, field)
	}
	switch {
	case !p.take(">"):
		return Type{}, fmt.Errorf("expected > before %q", p.rest)
	case kind == List && len(fields) == 1:
		return ListOf(fields[0].Type, fields[0].Nullable), nil
	case kind == Map && len(fields) == 2:
		return MapOf(fields[0].Type, fields[1].Type, fields[1].Nullable), nil
	default:
		return Type{Kind: kind, Fields: fields}, nil
	}
}

func (p *typeParser) parseField(named bool, depth int) (field Column, err error) {
	if named {
		field.Name = p.name()
		if !p.take(":") {
			return field, errors.New("write a struct's field as NAME:TYPE")
		}
	}
	field.Type, err = p.parseType(depth)
	field.Nullable = !p.take("not null")
	return field, err
}

func (p *typeParser) take(token string) bool {
	p.rest = strings.TrimSpace(p.rest)
	if len(p.rest) < len(token) || !strings.EqualFold(p.rest[:len(token)], token) {
		return false
	}
	p.rest = p.rest[len(token):]
	return true
}

func (p *typeParser) word() string {
	text := strings.TrimSpace(p.rest)
	p.rest = strings.TrimLeftFunc(text, isWordRune)
	return text[:len(text)-len(p.rest)]
}

func (p *typeParser) name() string {
	p.rest = strings.TrimSpace(p.rest)
	quoted, err := strconv.QuotedPrefix(p.rest)
	if err != nil {
		return p.word()
	}
	p.rest = p.rest[len(quoted):]
	name, _ := strconv.Unquote(quoted) // QuotedPrefix has accepted it
	return name
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func quoteName(name string) string {
	if name != "" && strings.TrimLeftFunc(name, isWordRune) == "" {
		return name
	}
	return strconv.Quote(name)
}
