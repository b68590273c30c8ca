//go:build race || purego || portable

package tabletest

// AllocationsAreExact says that a count of allocations can be trusted: the race detector and the portable twins add their own.
const AllocationsAreExact = false
