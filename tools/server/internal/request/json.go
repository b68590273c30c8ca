// Package request reads what a caller asks for, from text or JSON, into the cells and queries of package table.
package request

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// Decode fills a struct from a body, and borrows nothing from that. An empty body leaves the struct as it is; an
// unknown or repeated field is an error.
func Decode(body []byte, into any) error {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLongList):
		field, _, _ := strings.Cut(strings.TrimPrefix(string(wrong.JSONPointer), "/"), "/")
		return errLongField(field)
	case !ok:
		return errs.Invalid("the body is not JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	case errors.Is(wrong.Err, json.ErrUnknownName):
		return errUnknownField(wrong.JSONPointer)
	case wrong.JSONPointer == "":
		return errs.Invalid("the body must be a JSON object")
	default:
		return errs.Invalid("the body's %.100q has the wrong type: see /openapi.yaml", wrong.JSONPointer[1:])
	}
}

func errUnknownField(at jsontext.Pointer) error {
	if parent := at.Parent(); parent != "" {
		return errs.Invalid("the body's %.100q has the unknown field %.100q", parent[1:], at.LastToken())
	}
	return errs.Invalid("the body has the unknown field %.100q", at.LastToken())
}

var errLongList = fmt.Errorf("over the limit of %d items", wire.MaxKeys)

func errLongField(field string) error {
	return wire.Refuse(wire.TooLarge, "the body's %q has %v", field, errLongList)
}

// list is a JSON array that is refused as soon as it is too long. A null leaves it nil.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, (*[]T)(l))
	}
	*l = list[T]{}
	return text.EachElement(dec, func() error {
		if len(*l) == wire.MaxKeys {
			return errLongList
		}
		*l = append(*l, *new(T))
		return json.UnmarshalDecode(dec, &(*l)[len(*l)-1])
	})
}

// isGiven reports whether a field is there, and is not null.
func isGiven(raw jsontext.Value) bool { return len(raw) > 0 && raw[0] != 'n' }
