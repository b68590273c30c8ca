package build

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// uploadBufferBytes lets the next rows be encoded while the store takes the last, and stays in a core's cache.
const uploadBufferBytes = 512 << 10

// upload streams one object at a time to a store. After an error, writes do nothing.
type upload struct {
	// keepBytes, if set, has it keep each object, of about that size, so that it can send it again if the store asks.
	keepBytes int

	size int64
	crc  uint32
	err  error

	create func(io.Reader) error
	kept   []byte
	buffer *bufio.Writer
	pipe   *io.PipeWriter
	done   chan error
}

func (u *upload) start(ctx context.Context, st store.Store, path string) {
	create := func(r io.Reader) error { return st.Create(ctx, path, r) }
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := create(reader)
		reader.CloseWithError(err)
		done <- err
	}()
	if u.buffer == nil {
		u.buffer = bufio.NewWriterSize(nil, uploadBufferBytes)
		u.kept = make([]byte, 0, u.keepBytes+u.keepBytes/16)
	}
	u.buffer.Reset(writer)
	*u = upload{keepBytes: u.keepBytes, create: create, kept: u.kept[:0], buffer: u.buffer, pipe: writer, done: done}
}

// write copies data, which has that checksum, and returns where it went.
func (u *upload) write(data []byte, crc uint32) format.Extent {
	extent := format.Extent{Offset: uint32(u.size), Length: uint32(len(data)), CRC: crc}
	u.size += int64(len(data))
	u.crc = format.Checksum(u.crc, data)
	if u.keepBytes > 0 {
		u.kept = append(u.kept, data...)
	}
	_, u.err = u.buffer.Write(data)
	return extent
}

// finish waits until the object is stored. If cause is set, it aborts the upload instead, and waits for that.
func (u *upload) finish(cause error) error {
	if cause == nil {
		cause = u.buffer.Flush()
	}
	u.pipe.CloseWithError(cause)
	err := <-u.done
	if cause == nil && u.keepBytes > 0 && errors.Is(err, errs.ErrUploadSpoiled) {
		return u.create(bytes.NewReader(u.kept))
	}
	return cmp.Or(err, cause)
}

// uploadAttempts is how many times a layer's files are written, if the store keeps asking for an upload to restart.
const uploadAttempts = 3

// retryIfUploadSpoiled repeats the writing of a layer's files, since a streamed upload cannot be rewound. After a failure,
// write must delete what it made.
func retryIfUploadSpoiled(write func() (*format.RangeIndex, error)) (*format.RangeIndex, error) {
	for attempt := 1; ; attempt++ {
		index, err := write()
		if attempt == uploadAttempts || !errors.Is(err, errs.ErrUploadSpoiled) {
			return index, err
		}
	}
}
