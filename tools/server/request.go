package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/text"
)

var errBodyTooLarge = tooLarge("the body is over the limit of %d MiB", wire.MaxBodyBytes>>20)

func tooLarge(format string, args ...any) error {
	return refuse(http.StatusRequestEntityTooLarge, wire.TooLarge, format, args...)
}

// readBody returns the whole body, which the caller owns.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, wire.MaxBodyBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, errBodyTooLarge
	} else if err != nil {
		return nil, refuse(http.StatusRequestTimeout, wire.Unavailable, "the body did not arrive whole and in time: %v", err)
	}
	return body, nil
}

// readJSON fills a struct from the body. An empty body leaves it as it is; an unknown or repeated field is an error.
func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := readBody(w, r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	err = json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errLongList):
		return tooLarge("the body's %q has %v", strings.Split(string(wrong.JSONPointer)+"/", "/")[1], errLongList)
	case !ok:
		return errs.Invalid("the body is not JSON: %.300s", strings.TrimPrefix(err.Error(), "jsontext: "))
	case errors.Is(wrong.Err, json.ErrUnknownName):
		return errs.Invalid("the body has the unknown field %.100q", wrong.JSONPointer.LastToken())
	case wrong.JSONPointer == "":
		return errs.Invalid("the body must be a JSON object")
	default:
		return errs.Invalid("the body's %.100q has the wrong type: see /openapi.yaml", wrong.JSONPointer[1:])
	}
}

var errLongList = fmt.Errorf("over the limit of %d items", wire.MaxKeys)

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
