// Package reader reads a table's rows by key.
//
// Rows from Get, GetMany and Scan are the caller's for ever. Rows passed to a callback of View, ViewScan or
// ViewBatches are lent: the row, its []byte fields and what its pointer fields point to are valid, and read-only,
// only on that goroutine and until the callback returns. They may refer to a mapped file, which can be unmapped
// straight after.
// Strings are always copies.
//
// Everything here is safe for concurrent use. Each call, batch or scan sees one version of the table, and
// an absent key is no error. A damaged table gives ErrCorrupt, never a wrong row or a false "not found".
package reader
