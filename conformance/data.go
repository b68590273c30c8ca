// Package conformance holds what was recorded from Spark, so that the runner carries it wherever it is installed.
// README.md describes the kit.
package conformance

import "embed"

// Data has the directories vectors and golden.
//
//go:embed vectors golden
var Data embed.FS
