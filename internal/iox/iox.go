// Package iox has helpers for reading and writing that packages io and os lack.
package iox

import (
	"context"
	"io"
)

// ReadUpTo fills b unless it meets an error, which it returns unchanged. io.ReadFull turns io.EOF into
// io.ErrUnexpectedEOF, so a source that ended would look like one that was cut off.
func ReadUpTo(r io.Reader, b []byte) (filled int, err error) {
	for filled < len(b) && err == nil {
		var n int
		n, err = r.Read(b[filled:])
		filled += n
	}
	return filled, err
}

// UntilDone returns a reader of r that fails once ctx ends, even in the middle of a read that would never return,
// as of a terminal. It reads ahead until then, so nothing else may read r.
func UntilDone(ctx context.Context, r io.Reader) io.Reader {
	piped, pipe := io.Pipe()
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(pipe, r)
		pipe.CloseWithError(err)
	}()
	return piped
}
