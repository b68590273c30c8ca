// Package errs holds the error kinds that the public packages export, so that every layer can raise them.
package errs

import (
	"errors"
	"fmt"
)

// The kinds. Packages reader and writer document them.
var (
	ErrNoTable       = errors.New("no table")
	ErrNoVersion     = errors.New("no such version")
	ErrCorrupt       = errors.New("table is damaged")
	ErrUnsupported   = errors.New("table needs a newer release of Cistern")
	ErrInvalid       = errors.New("invalid input")
	ErrClosed        = errors.New("already closed")
	ErrDuplicateKey  = errors.New("duplicate key")
	ErrConflict      = errors.New("commit refused")
	ErrCommitUnknown = errors.New("commit outcome unknown")
	ErrBusy          = errors.New("the table is too busy")
)

// ErrNanos ends the error for a time that is not a whole number of microseconds, whether it came as text or in Arrow.
var ErrNanos = errors.New("is finer than the microseconds that a timestamp holds")

// ErrUploadSpoiled is S3's 409 at the end of a multipart upload, after which every part must be sent again.
var ErrUploadSpoiled = errors.New("another request for the object spoiled its upload (HTTP 409 ConditionalRequestConflict): run the write again")

// kinded matches its kind under errors.Is without repeating the kind's words in its message.
type kinded struct {
	error
	kind error
}

func (e kinded) Unwrap() []error { return []error{e.error, e.kind} }

// Invalid formats an error that matches ErrInvalid.
func Invalid(format string, args ...any) error {
	return kinded{fmt.Errorf(format, args...), ErrInvalid}
}

// Corrupt formats an error that matches ErrCorrupt.
func Corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(format, args...))
}

// Unsupported formats an error that matches ErrUnsupported.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnsupported, fmt.Errorf(format, args...))
}

// Conflict formats an error that matches ErrConflict.
func Conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrConflict, fmt.Errorf(format, args...))
}
