// Package wire is what a server and its Go client exchange.
package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// Error is the body of any reply that is not a success.
type Error struct {
	Message string `json:"error"`
	Code    Code   `json:"code"`
}

// Code says what kind of failure an Error is.
type Code string

// The codes of a server's own refusals. Those of a table's errors are in kinds.
const (
	Unauthorized Code = "unauthorized"
	TooLarge     Code = "too_large"
	Busy         Code = "busy"
	// Unavailable is any failure that another server, or a later try, might not have.
	Unavailable Code = "unavailable"
)

type kind struct {
	code   Code
	status int
	// is has the errors that one of this kind matches, at both ends.
	is []error
}

// kinds has the narrower first.
var kinds = []kind{
	{"no_table", 404, []error{errs.ErrNoTable}},
	{"no_edition", 404, []error{errs.ErrNoVersion, catalog.ErrNoEdition}},
	{"no_version", 404, []error{errs.ErrNoVersion}},
	{"missing", 410, []error{errs.ErrCorrupt, fs.ErrNotExist}},
	{"corrupt", 500, []error{errs.ErrCorrupt}},
	{"unsupported", 501, []error{errs.ErrUnsupported}},
	{"invalid", 400, []error{errs.ErrInvalid}},
	{"commit_unknown", 502, []error{errs.ErrCommitUnknown}},
	{"conflict", 409, []error{errs.ErrConflict}},
	{Unauthorized, 401, []error{fs.ErrPermission, errOwn}},
	{TooLarge, 413, []error{errs.ErrInvalid, errOwn}},
	{Busy, 429, []error{errOwn}},
}

// errOwn keeps a store's errors from being taken for the server's own refusals.
var errOwn = errors.New("refused by the server")

// ErrorOf returns an error as it is to be sent.
func ErrorOf(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return &Error{err.Error(), e.Code}
	}
	for _, k := range kinds {
		if !slices.ContainsFunc(k.is, func(target error) bool { return !errors.Is(err, target) }) {
			return &Error{err.Error(), k.code}
		}
	}
	return &Error{err.Error(), Unavailable}
}

func (e *Error) kind() kind {
	if at := slices.IndexFunc(kinds, func(k kind) bool { return k.code == e.Code }); at >= 0 {
		return kinds[at]
	}
	return kind{status: 503}
}

// Status is the HTTP status that goes with the error.
func (e *Error) Status() int { return e.kind().status }

func (e *Error) Error() string { return e.Message }

// Unwrap has the error match what it did at the server.
func (e *Error) Unwrap() []error { return e.kind().is }

// Refuse returns a server's own refusal of a request, as opposed to a failure of a table.
func Refuse(code Code, format string, args ...any) error {
	return &Error{fmt.Sprintf(format, args...), code}
}

// IsRefusal reports whether an error is, or wraps, one that already has its code.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// IsServerFault reports whether a status blames the server or its table, and not the caller.
func IsServerFault(status int) bool { return status >= 500 || status == 410 }
