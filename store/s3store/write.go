package s3store

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/store"
)

// markName is the user metadata that says which write made an object. Equal bytes would not: two writers can
// send the same.
const markName = "cistern-write"

// write is one conditional write of an object, however often it is sent.
type write struct {
	*Store
	name     string
	mark     string
	inDoubt  bool // an attempt may have landed, or may yet
	metadata map[string]string
}

func (s *Store) newWrite(name string) *write {
	mark := rand.Text()
	return &write{Store: s, name: name, mark: mark, metadata: map[string]string{markName: mark}}
}

// land retries the request that makes the object appear. If it fails in doubt, the object's mark decides.
func (w *write) land(ctx context.Context, send func(*attempt) error) error {
	err := w.retry(ctx, w.writes, func(a *attempt) error {
		err := send(a)
		w.inDoubt = w.inDoubt || err != nil && mayHaveLanded(err)
		return err
	})
	if err != nil && w.inDoubt {
		ctx, cancel := outlast(ctx)
		defer cancel()
		if mark, _ := w.markOf(ctx, w.name); mark == w.mark {
			return nil
		}
	}
	return err
}

// put writes a whole object, if it has an ETag or, for "", if it is absent.
func (w *write) put(ctx context.Context, data []byte, etag string) error {
	digest := contentMD5(data)
	return w.land(ctx, func(a *attempt) error {
		input := &s3.PutObjectInput{
			Bucket: &w.bucket, Key: w.key(w.name), Metadata: w.metadata, Body: newBody(a, data), ContentMD5: digest,
		}
		if etag == "" {
			input.IfNoneMatch = new("*")
		} else {
			input.IfMatch = &etag
		}
		_, err := w.client.PutObject(a.ctx, input, w.options...)
		return err
	})
}

// markOf returns the mark of an object. It fails if there is no such object, or if it cannot tell.
func (s *Store) markOf(ctx context.Context, name string) (mark string, err error) {
	err = s.retry(ctx, s.reads, func(a *attempt) error {
		head, err := s.client.HeadObject(a.ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)}, s.options...)
		if err == nil {
			mark = head.Metadata[markName]
		}
		return err
	})
	return mark, err
}

// newBody returns a request body that the SDK can rewind. It borrows data until the SDK's call returns.
func newBody(a *attempt, data []byte) io.ReadSeeker {
	source := bytes.NewReader(data)
	return struct {
		io.Reader
		io.Seeker
	}{&watched{Reader: source, attempt: a}, source}
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// Swap implements store.Store. When its reply is lost it looks whether it landed, and can tell unless another
// swap has followed.
func (s *Store) Swap(ctx context.Context, name string, data []byte, tag string) error {
	notApplied := func(err error) error { return s.about("swap", name, fmt.Errorf("%w; %w", err, store.ErrNotApplied)) }
	if err := s.prepareWrite(ctx, name); err != nil {
		return notApplied(err)
	}
	w := s.newWrite(name)
	err := s.checkReplaceable(ctx, name, tag)
	if err == nil {
		err = w.put(ctx, data, tag)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), refused(err, http.StatusPreconditionFailed):
		err = store.ErrChanged
	case err != nil && !w.inDoubt:
		return notApplied(err)
	}
	return s.about("swap", name, err)
}

func (s *Store) checkReplaceable(ctx context.Context, name, tag string) error {
	switch tag {
	case "":
		return nil
	case noTag:
		return fmt.Errorf("the server gave no ETag, so the object cannot be replaced safely: %w", errors.ErrUnsupported)
	}
	// Some releases of MinIO let If-Match create a missing object, which would revive a deleted table.
	// Unlike a HEAD, a GET tells that from a missing bucket.
	return s.get(ctx, name, nil, func(_ *s3.GetObjectOutput, body io.Reader) error {
		_, _ = io.CopyN(io.Discard, body, progressBytes) // to keep the connection
		return nil
	})
}
