// Package reader reads a table's rows by key.
//
// Rows from Get, GetMany and Scan are the caller's for ever. Rows passed to a View or ViewScan callback are
// lent: the row, its []byte fields and what its pointer fields point to are valid, and read-only, only on that
// goroutine and until the callback returns. They may refer to a mapped file, which can be unmapped straight after.
// Strings are always copies.
//
// Everything here is safe for concurrent use. Each call, batch or scan sees one version of the table, and
// an absent key is no error. A damaged table gives ErrCorrupt, never a wrong row or a false "not found".
package reader

import "github.com/cistern/cistern/internal/errs"

// Match these with errors.Is.
var (
	// ErrNoTable says that nothing has been committed to the store.
	ErrNoTable = errs.ErrNoTable
	// ErrNoVersion says that the table has no version, or staged write, of that name.
	ErrNoVersion = errs.ErrNoVersion
	// ErrCorrupt says that one of the table's objects is missing, cut short or damaged.
	ErrCorrupt = errs.ErrCorrupt
	// ErrUnsupported says that the table uses a format version or feature that this release does not know.
	ErrUnsupported = errs.ErrUnsupported
	// ErrInvalid says that a Go type, key or query does not suit the table.
	ErrInvalid = errs.ErrInvalid
	// ErrClosed says that the table or snapshot is closed.
	ErrClosed = errs.ErrClosed
)
