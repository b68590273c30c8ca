package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// noTag stands for a missing ETag, since an empty tag means that the object is absent.
const noTag = "none"

// ReadAt implements store.Store. Nothing writes to p after it returns.
func (s *Store) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if off < 0 || off > math.MaxInt64-int64(len(p)) {
		return s.pathError("read", name, fmt.Errorf("offset %d: %w", off, fs.ErrInvalid))
	}
	if len(p) == 0 { // HTTP has no empty range, so only check that the object exists
		if err := s.ReadAt(ctx, name, make([]byte, 1), 0); !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		return nil
	}
	span := spanOf(p, off)
	err := s.get(ctx, name, new("bytes="+span), func(reply *s3.GetObjectOutput, body io.Reader) error {
		return readRange(reply, body, span, p, off)
	})
	if refused(err, http.StatusRequestedRangeNotSatisfiable) {
		err = io.ErrUnexpectedEOF
	}
	return s.pathError("read", name, err)
}

func spanOf(p []byte, off int64) string {
	return strconv.FormatInt(off, 10) + "-" + strconv.FormatInt(off+int64(len(p))-1, 10)
}

func readRange(reply *s3.GetObjectOutput, body io.Reader, span string, p []byte, off int64) error {
	if f := checkRange(reply, span, off, int64(len(p))); f != nil {
		return f
	}
	if _, err := io.ReadFull(body, p); err != nil {
		return cut(err)
	}
	return nil
}

// checkRange checks by its headers that a reply holds the span that was asked for.
func checkRange(reply *s3.GetObjectOutput, span string, off, length int64) *failure {
	sent := int64(-1)
	if reply.ContentLength != nil {
		sent = *reply.ContentLength
	}
	short := func() *failure { return &failure{text: io.ErrUnexpectedEOF.Error(), kind: io.ErrUnexpectedEOF} }
	if reply.ContentRange == nil {
		switch {
		case off == 0 && sent == length: // the range is the whole object
			return nil
		case sent >= 0 && sent < off+length:
			return short()
		default:
			return &failure{text: "the server ignored the Range header and began to send the whole object: it cannot serve tables"}
		}
	}
	gotSpan, total, _ := strings.Cut(strings.TrimPrefix(*reply.ContentRange, "bytes "), "/")
	if gotSpan == span && (sent == length || sent < 0) {
		return nil
	}
	if size, err := strconv.ParseInt(total, 10, 64); err == nil && size < off+length {
		return short()
	}
	return &failure{text: fmt.Sprintf("the server answered a request for bytes %s with %q, of length %d", span, *reply.ContentRange, sent)}
}

func cut(err error) *failure {
	return &failure{text: "the reply was cut off: " + err.Error(), retryable: true}
}

// Load implements store.Store. The tag is the ETag.
func (s *Store) Load(ctx context.Context, name string) (data []byte, tag string, err error) {
	tooLarge := &failure{text: fmt.Sprintf("its size is past the limit of %d bytes", store.MaxLoadBytes)}
	err = s.get(ctx, name, nil, func(reply *s3.GetObjectOutput, body io.Reader) (err error) {
		if aws.ToInt64(reply.ContentLength) > store.MaxLoadBytes {
			return tooLarge
		}
		if data, err = io.ReadAll(io.LimitReader(body, store.MaxLoadBytes+1)); err != nil {
			return cut(err)
		}
		if len(data) > store.MaxLoadBytes {
			return tooLarge
		}
		tag = cmp.Or(aws.ToString(reply.ETag), noTag)
		return nil
	})
	if err != nil {
		return nil, "", s.pathError("read", name, err)
	}
	return data, tag, nil
}

// get calls read, on the caller's goroutine, with each attempt's reply. What read leaves is not downloaded.
func (s *Store) get(ctx context.Context, name string, byteRange *string, read func(*s3.GetObjectOutput, io.Reader) error) error {
	if err := checkName(name); err != nil {
		return err
	}
	input := &s3.GetObjectInput{Bucket: &s.bucket, Key: s.key(name), Range: byteRange}
	err := s.sendGet(ctx, input, func(reply *s3.GetObjectOutput, body io.Reader) error {
		s.keptEncryption.note(name, reply)
		return read(reply, body)
	})
	if name == format.PointerPath && errors.Is(err, fs.ErrNotExist) {
		s.keptEncryption.notePointer(nil)
	}
	if f, ok := errors.AsType[*failure](err); ok && f.code == "AccessDenied" && !strings.Contains(f.text, "kms:") {
		return fmt.Errorf("%w: either s3:GetObject is not allowed, or the object is missing and s3:ListBucket is not allowed", err)
	}
	return err
}

// sendGet is get for any key.
func (s *Store) sendGet(ctx context.Context, input *s3.GetObjectInput, read func(*s3.GetObjectOutput, io.Reader) error) error {
	growStack(0)
	send := func(ctx context.Context) (*s3.GetObjectOutput, error) {
		return s.client.GetObject(ctx, input, s.options...)
	}
	return s.retry(ctx, s.reads, func(a *attempt) (err error) {
		var reply *s3.GetObjectOutput
		if a.isRetry { // a server that is failing needs no more load
			reply, err = send(a.ctx)
		} else {
			reply, err = s.hedger.get(a.ctx, send)
		}
		if err != nil {
			return err
		}
		defer discard(reply)
		return read(reply, &progressReader{Reader: reply.Body, attempt: a})
	})
}
