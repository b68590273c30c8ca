// Package raw holds all of the module's unsafe code and assembly. Each function has a portable twin, which
// the build tag purego selects; docs/performance.md gives what the unsafe forms gain. The tag portable does the same
// here alone, so that tests need not compile every library again.
package raw
