// Package store is where a table's objects live. Dir keeps them in a directory, and package s3store in S3.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
)

// Store holds one table's objects, under relative names with forward slashes. It is safe for concurrent use.
// An absent object gives an error that matches fs.ErrNotExist.
type Store interface {
	// ReadAt fills p from an object. If the object ends first, the error matches io.ErrUnexpectedEOF.
	ReadAt(ctx context.Context, name string, p []byte, off int64) error
	// Load returns a whole object of at most MaxLoadBytes, which the caller owns, and a tag for Swap.
	Load(ctx context.Context, name string) (data []byte, tag string, err error)
	// Swap replaces an object, atomically and durably, if it still has the tag; the tag "" creates it if it is
	// absent. Otherwise it returns ErrChanged. After any error but ErrNotApplied the swap may still have happened.
	Swap(ctx context.Context, name string, data []byte, tag string) error
	// Create durably writes a new object. It never replaces one (fs.ErrExist). After any error but ErrNotApplied
	// the object may still exist.
	Create(ctx context.Context, name string, r io.Reader) error
	// List yields the names that start with prefix, in no set order. An error ends it.
	List(ctx context.Context, prefix string) iter.Seq2[string, error]
	// Delete removes objects. An absent one is no error.
	Delete(ctx context.Context, names []string) error
}

// MaxLoadBytes is the size of the largest object that Load returns.
const MaxLoadBytes = 256 << 20

var (
	// ErrChanged says that an object no longer has the tag that Swap was given.
	ErrChanged = errors.New("the object has changed")
	// ErrNotApplied marks a failure of Swap or Create that surely changed nothing, and never will.
	ErrNotApplied = errors.New("nothing was changed")
	// ErrNotDurable marks a Swap that readers can see, but that a power cut may undo.
	ErrNotDurable = errors.New("the change is visible, but could not be synced")
)
