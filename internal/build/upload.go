package build

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// uploadBufferBytes lets the next rows be encoded while the store takes the last, and stays in a core's cache.
const uploadBufferBytes = 512 << 10

// uploader sends objects to a store, one after another. After an error, writes do nothing.
type uploader struct {
	ctx   context.Context
	store store.Store
	// wholeBytes, if set, has it gather each object, of about that size, before it sends any of it. The store can then
	// send it again if it must.
	wholeBytes int
	// overlap is how many objects may still be on their way when the next one starts.
	overlap int

	// These describe the open object.
	path  string
	size  int64
	crc   uint32
	err   error
	whole []byte

	buffer  *bufio.Writer
	pipe    *io.PipeWriter
	sending []sending // oldest first
}

type sending struct {
	done  chan error
	whole []byte
}

func (u *uploader) start(path string) {
	u.path = path
	u.size = 0
	u.crc = 0
	if u.wholeBytes > 0 {
		u.whole = slices.Grow(u.whole[:0], u.wholeBytes+u.wholeBytes/16)
		return
	}
	var reader *io.PipeReader
	reader, u.pipe = io.Pipe()
	u.send(reader)
	if u.buffer == nil {
		u.buffer = bufio.NewWriterSize(nil, uploadBufferBytes)
	}
	u.buffer.Reset(u.pipe)
}

// send creates the open object on another goroutine.
func (u *uploader) send(r io.Reader) {
	done := make(chan error, 1)
	u.sending = append(u.sending, sending{done, u.whole})
	u.whole = nil
	go func(path string) {
		err := u.store.Create(u.ctx, path, r)
		if pipe, ok := r.(*io.PipeReader); ok {
			pipe.CloseWithError(err)
		}
		done <- err
	}(u.path)
}

// write copies data, which has that checksum, and returns where it went.
func (u *uploader) write(data []byte, crc uint32) format.Extent {
	extent := format.Extent{Offset: uint32(u.size), Length: uint32(len(data)), CRC: crc}
	u.size += int64(len(data))
	u.crc = format.Checksum(u.crc, data)
	if u.wholeBytes > 0 {
		u.whole = append(u.whole, data...)
	} else {
		_, u.err = u.buffer.Write(data)
	}
	return extent
}

// end completes the open object. It may not be stored until wait returns.
func (u *uploader) end() error {
	if u.wholeBytes > 0 {
		u.send(bytes.NewReader(u.whole))
	} else {
		u.err = u.buffer.Flush()
		u.pipe.CloseWithError(u.err)
	}
	return cmp.Or(u.wait(u.overlap), u.err)
}

// abandon stops the open object from being stored.
func (u *uploader) abandon(cause error) {
	if u.pipe != nil {
		u.pipe.CloseWithError(cause)
	}
}

// wait returns when no more than so many objects are on their way.
func (u *uploader) wait(most int) (err error) {
	for len(u.sending) > most {
		err = cmp.Or(err, <-u.sending[0].done)
		u.whole = u.sending[0].whole
		u.sending = slices.Delete(u.sending, 0, 1)
	}
	return err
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
