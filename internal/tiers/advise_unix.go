//go:build unix

package tiers

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/cistern/cistern/internal/format"
)

// willNeed asks for just an extent's pages. Left to a page fault, the system would read far around them.
func willNeed(mapped []byte, e format.Extent) {
	_ = unix.Madvise(mapped[int(e.Offset)&^(os.Getpagesize()-1):e.End()], unix.MADV_WILLNEED) // a hint
}
