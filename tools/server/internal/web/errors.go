package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/cistern/cistern/internal/wire"
)

// CodeNoRoute is that of a path that the server does not have.
const CodeNoRoute wire.Code = "no_route"

// StatusClientGone is only logged and counted. The number is nginx's.
const StatusClientGone = 499

// refusal is an error with a status that its code does not imply.
type refusal struct {
	body   *wire.Error
	status int
}

// Refuse is wire.Refuse with a status.
func Refuse(status int, code wire.Code, format string, args ...any) error {
	return &refusal{&wire.Error{Message: fmt.Sprintf(format, args...), Code: code}, status}
}

func (r *refusal) Error() string { return r.body.Message }
func (r *refusal) Unwrap() error { return r.body }

// StatusOf returns the status that goes with a handler's error.
func StatusOf(r *http.Request, err error) int {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	if !wire.IsRefusal(err) && errors.Is(r.Context().Err(), context.Canceled) {
		return StatusClientGone
	}
	return wire.ErrorOf(err).Status()
}

type cutShort struct{ error }

func (c cutShort) Unwrap() error { return c.error }

// CutShort marks a failure that came too late for a status, so that the connection must be cut.
func CutShort(err error) error { return cutShort{err} }

// IsCutShort reports whether an error has that mark.
func IsCutShort(err error) bool {
	_, ok := errors.AsType[cutShort](err)
	return ok
}
