package s3store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
)

const (
	// partBytes is the smallest part that S3 accepts.
	partBytes = 5 << 20
	// This many bytes of parts, or two parts if that is more, are sent while one more is filled. A table's files are
	// written several at a time, and a replacement alone.
	createBytesInFlight  = 2 * partBytes
	replaceBytesInFlight = 8 * partBytes
	// smallBytes is how much is read before taking a whole part's buffer, which a small object does not need.
	smallBytes = 64 << 10
)

// partSizes fit a stream of unknown length into S3's limit on parts, while a short one takes little memory.
type partSizes struct {
	maxParts  int32
	doubleAt  int32 // parts double in size after each run of this many
	doublings int32 // at most
}

// usualPartSizes allow 932 GiB. A data file, which is under 4 GiB, has only parts of the first size.
var usualPartSizes = partSizes{maxParts: 10_000, doubleAt: 1000, doublings: 5}

// of returns the size of a part, counting from 1.
func (p partSizes) of(number int32) int { return partBytes << min((number-1)/p.doubleAt, p.doublings) }

type partBuffer = [partBytes]byte

var partBuffers = sync.Pool{New: func() any { return new(partBuffer) }}

// Create implements store.Store. It holds at most 15 MiB of the object at a time, and an object under 64 KiB takes
// only that much. If S3 asks for an upload to start again, that takes an r that is an io.Seeker.
func (s *Store) Create(ctx context.Context, name string, r io.Reader) error {
	w, err := s.prepareWrite(ctx, name)
	if err != nil {
		return s.pathError("create", name, err)
	}
	rewind := rewinder(r)
	err = w.create(ctx, r)
	for uploads := 1; errors.Is(err, errs.ErrUploadSpoiled) && uploads < minAttempts && rewind(); uploads++ {
		err = w.create(ctx, r)
	}
	if refused(err, http.StatusPreconditionFailed) {
		err = fs.ErrExist
	}
	return s.pathError("create", name, err)
}

// rewinder returns a function that takes r back to where it is now, and reports whether it could.
func rewinder(r io.Reader) func() bool {
	seeker, ok := r.(io.Seeker)
	if !ok {
		return func() bool { return false }
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	return func() bool {
		if err == nil {
			_, err = seeker.Seek(start, io.SeekStart)
		}
		return err == nil
	}
}

func (w *write) create(ctx context.Context, r io.Reader) error {
	head, ended, err := fill(r, make([]byte, 0, smallBytes))
	if err != nil {
		return err
	}
	if ended {
		return w.put(ctx, head, "")
	}
	first, ended, err := fill(r, append(takePart(partBytes), head...))
	if err == nil && !ended {
		return w.multipart(ctx, first, r)
	}
	defer freePart(first)
	if err != nil {
		return err
	}
	return w.put(ctx, first, "")
}

func takePart(size int) []byte {
	if size != partBytes {
		return make([]byte, 0, size)
	}
	return partBuffers.Get().(*partBuffer)[:0]
}

func freePart(part []byte) {
	if cap(part) == partBytes {
		partBuffers.Put((*partBuffer)(part[:partBytes]))
	}
}

// fill reads into the rest of buffer's capacity.
func fill(r io.Reader, buffer []byte) (_ []byte, ended bool, _ error) {
	n, err := iox.ReadUpTo(r, buffer[len(buffer):cap(buffer)])
	buffer = buffer[:len(buffer)+n]
	if errors.Is(err, io.EOF) {
		return buffer, true, nil
	}
	return buffer, false, err
}

// multipart uploads a full first part, which it frees, and then the rest.
func (w *write) multipart(ctx context.Context, first []byte, rest io.Reader) error {
	id, err := w.beginUpload(ctx)
	if err != nil {
		freePart(first)
		return err
	}
	parts, err := w.sendParts(ctx, id, first, rest)
	if err == nil {
		err = w.completeUpload(ctx, id, parts)
	}
	if err != nil {
		w.abortUpload(ctx, id)
	}
	return err
}

func (w *write) completeUpload(ctx context.Context, id *string, parts []types.CompletedPart) error {
	return w.sendFinal(ctx, func(a *attempt) error {
		err := w.continueUpload(func(options []func(*s3.Options)) error {
			_, err := w.client.CompleteMultipartUpload(a.ctx, &s3.CompleteMultipartUploadInput{
				Bucket: &w.bucket, Key: w.key(w.name), UploadId: id, IfNoneMatch: w.ifNoneMatch(),
				MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			}, options...)
			return err
		})
		// After a lost reply, the conflict may be with this upload's own last attempt, so retry instead of starting again.
		refusal, ok := errors.AsType[smithy.APIError](err)
		if ok && refusal.ErrorCode() == "ConditionalRequestConflict" && !w.inDoubt {
			return &failure{text: errs.ErrUploadSpoiled.Error(), kind: errs.ErrUploadSpoiled}
		}
		return err
	})
}

func (w *write) beginUpload(ctx context.Context) (id *string, err error) {
	// Some servers honour If-None-Match on a PUT, as the probe saw, but not at the end of a multipart upload.
	if !w.replaces {
		if _, err := w.tokenOf(ctx, w.name); err == nil {
			return nil, fs.ErrExist
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := withGrace(ctx) // without its id, the upload could not be aborted
	defer cancel()
	err = w.retry(ctx, w.writes, func(a *attempt) error {
		upload, err := w.client.CreateMultipartUpload(a.ctx, &s3.CreateMultipartUploadInput{
			Bucket: &w.bucket, Key: w.key(w.name), Metadata: w.metadata(),
			ServerSideEncryption: w.encryption.modeHeader(), SSEKMSKeyId: w.encryption.keyHeader(),
			SSEKMSEncryptionContext: w.encryption.context, BucketKeyEnabled: w.encryption.bucketKey,
		}, w.options...)
		if err == nil {
			id = upload.UploadId
		}
		return err
	})
	return id, err
}

func (w *write) sendParts(ctx context.Context, id *string, first []byte, rest io.Reader) (parts []types.CompletedPart, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	inFlight := int64(createBytesInFlight)
	if w.replaces {
		inFlight = replaceBytesInFlight
	}
	room := semaphore.NewWeighted(inFlight)
	var mu sync.Mutex
	send := func(number int32, part []byte) {
		weight := min(int64(cap(part)), inFlight/2)
		_ = room.Acquire(context.WithoutCancel(ctx), weight) // the parts that hold the room end with ctx
		group.Go(func() error {
			defer room.Release(weight)
			defer freePart(part)
			etag, err := w.sendPart(ctx, id, number, part)
			mu.Lock()
			defer mu.Unlock()
			parts = append(parts, types.CompletedPart{PartNumber: &number, ETag: etag})
			return err
		})
	}
	send(1, first)
	sent := int64(len(first))
	var readErr error
	for number, ended := int32(2), false; !ended && readErr == nil; number++ {
		var part []byte
		part, ended, readErr = fill(rest, takePart(w.partSizes.of(number)))
		readErr = cmp.Or(readErr, ctx.Err())
		if len(part) > 0 && number > w.partSizes.maxParts {
			readErr = fmt.Errorf("it is larger than %d MiB, the most that an upload's %d parts hold", sent>>20, w.partSizes.maxParts)
		}
		if readErr == nil && len(part) > 0 {
			sent += int64(len(part))
			send(number, part)
		} else {
			freePart(part)
		}
	}
	// A part that is still on its way could outlive an abort.
	err := cmp.Or(group.Wait(), readErr)
	slices.SortFunc(parts, func(a, b types.CompletedPart) int { return cmp.Compare(*a.PartNumber, *b.PartNumber) })
	return parts, err
}

func (w *write) sendPart(ctx context.Context, id *string, number int32, part []byte) (etag *string, err error) {
	digest := contentMD5(part)
	err = w.retry(ctx, w.writes, func(a *attempt) error {
		return w.continueUpload(func(options []func(*s3.Options)) error {
			reply, err := w.client.UploadPart(a.ctx, &s3.UploadPartInput{
				Bucket: &w.bucket, Key: w.key(w.name), UploadId: id, PartNumber: &number, Body: newBody(a, part), ContentMD5: digest,
			}, options...)
			if err == nil {
				etag = reply.ETag
			}
			return err
		})
	})
	return etag, err
}

// abortUpload runs even if ctx has ended. If it fails, the parts are left to the bucket's lifecycle rule.
func (w *write) abortUpload(ctx context.Context, id *string) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	_ = w.retry(ctx, w.reads, func(a *attempt) error {
		_, err := w.client.AbortMultipartUpload(a.ctx, &s3.AbortMultipartUploadInput{
			Bucket: &w.bucket, Key: w.key(w.name), UploadId: id,
		}, w.options...)
		return err
	})
}
