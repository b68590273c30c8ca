//go:build !unix

package engine

import "github.com/cistern/cistern/internal/format"

func willNeed([]byte, format.Extent) {}
