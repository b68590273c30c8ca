package writer

import (
	"fmt"

	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// Match these with errors.Is.
var (
	// ErrInvalid is a bad option or row. It is the same as reader.ErrInvalid.
	ErrInvalid = errs.ErrInvalid
	// ErrDuplicateKey is what a *DuplicateKeyError matches.
	ErrDuplicateKey = errs.ErrDuplicateKey
	// ErrConflict says that the rows changed first, that the table is held, or that a guard refused the write: then
	// it is a *RefusedError, and the write stays staged. Or else the table was replaced, or the write has expired.
	ErrConflict = errs.ErrConflict
	// ErrBatchSkipped is the ErrConflict of a stream's batch that a higher one has overtaken: its rows are not in the table.
	ErrBatchSkipped = catalog.ErrBatchSkipped
	// ErrCommitUnknown says that the commit may or may not have landed. Nothing was deleted: look for its write
	// id in admin.History before writing again.
	ErrCommitUnknown = errs.ErrCommitUnknown
	// ErrBusy says that other writers kept a commit from landing until it gave up: after 100 attempts, or 5 to 10
	// minutes of waiting. Nothing was committed, and it may be tried again.
	ErrBusy = errs.ErrBusy
	// ErrClosed is a use of a Writer after Commit or Close. It is the same as reader.ErrClosed.
	ErrClosed = errs.ErrClosed
)

// RefusedError is an ErrConflict after which admin.Publish can still commit the write. Its fields are WriteID;
// NeedsForce and NeedsDiscardNewer, which say what options that takes; NeedsRelease, if the table is held;
// and for a rebuild the Version against which it was judged, to give as admin.PublishOptions.From.
type RefusedError = catalog.Refusal

// RowError is a row that cannot be stored. It matches ErrInvalid.
type RowError struct {
	Row    int64  // counted from 1, in the order of Add
	Column string // empty if the problem is not in one column
	Err    error
}

func (e *RowError) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("row %d: %v", e.Row, e.Err)
	}
	return fmt.Sprintf("row %d, column %q: %v", e.Row, e.Column, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// DuplicateKeyError is two rows with one key.
type DuplicateKeyError struct {
	Key           string // such as: edge_id=42, name="Main"
	First, Second int64  // counted from 1, in the order of Add
}

func (e *DuplicateKeyError) Error() string {
	return fmt.Sprintf("%v (%s) in rows %d and %d", ErrDuplicateKey, e.Key, e.First, e.Second)
}

func (*DuplicateKeyError) Unwrap() error { return ErrDuplicateKey }
