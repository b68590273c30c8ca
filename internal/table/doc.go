// Package table is the one way in for every reader: keys or queries go in as cells, and batches come out. It follows
// the pointer, swaps and pins versions, retries, and guards against faults in mapped files. A Backend finds the rows:
// package engine in files, or package remote on a server.
//
// A front end reads within a Call:
//
//	err := t.Read(ctx, func(c *table.Call) error {
//		// Parse keys or compile queries against c.Version().Schema, then
//		return c.ScanVectors(ctx, queries, vectors, flushBytes, emit)
//	})
//
// A follower moves a table, or all those of a Group, to new versions: choose, open, warm, swap.
//
// A *reader.Table and a *reader.Snapshot convert to this package's, and back.
package table
