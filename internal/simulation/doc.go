// Package simulation tests the commit protocol of SPEC.md's section 10 as a whole. It has only tests.
//
// Builders, plain and incremental, appenders, streams, deleters, compactors, publishers, rollbacks, holds, collectors and readers use the
// public API on one table in memory. Each operation is a process, with a clock of its own that may be wrong. One
// process runs at a time, and at each store call the seed chooses who goes next and what goes wrong. A ledger sees
// every change to the store, and keeps a map of each version's rows, made only from what the processes asked for.
// It checks every commit, every read and all that the processes are told against those.
//
//	go test ./internal/simulation -run TestSimulation -seeds 10000    more seeds
//	go test ./internal/simulation -run TestSimulation -seed 17 -v     one seed, with every store call
package simulation
