//go:build !unix

package tiers

import "github.com/cistern/cistern/internal/format"

func willNeed([]byte, format.Extent) {}
