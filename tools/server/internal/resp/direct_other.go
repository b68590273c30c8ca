//go:build !unix

package resp

import (
	"errors"
	"net"
)

// direct is never made here, so each write is taken to be one that waits.
type direct struct{}

func newDirect(net.Conn) *direct         { return nil }
func (*direct) read([]byte) (int, error) { return 0, errors.ErrUnsupported }
func (*direct) writeWhatFits([]byte) int { return 0 }
