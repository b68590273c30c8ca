// Package conformance holds the recorded vectors and tables, so that the runner carries them wherever it is installed.
// README.md describes the kit.
package conformance

import "embed"

// Data has the directories vectors and golden.
//
//go:embed vectors golden
var Data embed.FS
