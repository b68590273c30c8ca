package build

import (
	"bufio"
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
	size int64
	crc  uint32
	err  error

	buffer *bufio.Writer
	pipe   *io.PipeWriter
	done   chan error
}

func (u *upload) start(ctx context.Context, st store.Store, path string) {
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := st.Create(ctx, path, reader)
		reader.CloseWithError(err)
		done <- err
	}()
	if u.buffer == nil {
		u.buffer = bufio.NewWriterSize(nil, uploadBufferBytes)
	}
	u.buffer.Reset(writer)
	*u = upload{buffer: u.buffer, pipe: writer, done: done}
}

// write copies data, and returns where it went.
func (u *upload) write(data []byte) format.Extent {
	extent := format.Extent{Offset: uint32(u.size), Length: uint32(len(data)), CRC: format.Checksum(0, data)}
	u.size += int64(len(data))
	u.crc = format.Checksum(u.crc, data)
	_, u.err = u.buffer.Write(data)
	return extent
}

// finish waits until the object is stored. If cause is set, it aborts the upload instead, and waits for that.
func (u *upload) finish(cause error) error {
	if cause == nil {
		cause = u.buffer.Flush()
	}
	u.pipe.CloseWithError(cause)
	return cmp.Or(<-u.done, cause)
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
