package reader

import (
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
)

// Match these with errors.Is.
var (
	// ErrNoTable says that nothing has been committed to the store.
	ErrNoTable = errs.ErrNoTable
	// ErrNoVersion says that the table has no version, or staged write, of that name.
	ErrNoVersion = errs.ErrNoVersion
	// ErrNoEdition says that a group's tables have no edition in common. It comes with ErrNoVersion.
	ErrNoEdition = catalog.ErrNoEdition
	// ErrCorrupt says that one of the table's objects is missing, cut short or damaged.
	ErrCorrupt = errs.ErrCorrupt
	// ErrUnsupported says that the table uses a format version or feature that this release does not know.
	ErrUnsupported = errs.ErrUnsupported
	// ErrInvalid says that a Go type, key or query does not suit the table.
	ErrInvalid = errs.ErrInvalid
	// ErrClosed says that the table or snapshot is closed.
	ErrClosed = errs.ErrClosed
)
