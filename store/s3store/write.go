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

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store"
)

// tokenName is the user metadata that holds a random token, which identifies the write that made an object. Comparing
// contents would not do, since two writers can send the same bytes.
const tokenName = "cistern-write"

// write is one write of an object, however often it is sent.
type write struct {
	*Store
	name       string
	token      string
	inDoubt    bool // an attempt may have landed, or may yet
	encryption encryptionHeaders
	replaces   bool // whatever is there; otherwise it is conditional
}

func (s *Store) newWrite(name string, encryption encryptionHeaders) *write {
	return &write{Store: s, name: name, token: rand.Text(), encryption: encryption}
}

func (w *write) metadata() map[string]string {
	metadata := map[string]string{tokenName: w.token}
	if w.encryption.context != nil {
		metadata[contextName] = *w.encryption.context
	}
	return metadata
}

// ifNoneMatch returns the condition of a write that has no ETag to match.
func (w *write) ifNoneMatch() *string {
	if w.replaces {
		return nil
	}
	return new("*")
}

// sendFinal retries the request that makes the object appear. If that fails but may have landed, it reads the object's
// token to find out.
func (w *write) sendFinal(ctx context.Context, send func(*attempt) error) error {
	if w.replaces && ctx.Err() == nil { // an interruption would leave it unknown which object is there
		var cancel context.CancelFunc
		ctx, cancel = withGrace(ctx)
		defer cancel()
	}
	err := w.retry(ctx, w.writes, func(a *attempt) error {
		err := send(a)
		w.inDoubt = w.inDoubt || err != nil && mayHaveLanded(err)
		return err
	})
	if err != nil && w.inDoubt {
		ctx, cancel := cleanupContext(ctx)
		defer cancel()
		if token, _ := w.tokenOf(ctx, w.name); token == w.token {
			return nil
		}
	}
	return err
}

// put writes a whole object if its ETag is etag or, for "", if it is absent.
func (w *write) put(ctx context.Context, data []byte, etag string) error {
	digest := contentMD5(data)
	return w.sendFinal(ctx, func(a *attempt) error {
		input := &s3.PutObjectInput{
			Bucket: &w.bucket, Key: w.key(w.name), Metadata: w.metadata(), Body: newBody(a, data), ContentMD5: digest,
			ServerSideEncryption: w.encryption.modeHeader(), SSEKMSKeyId: w.encryption.keyHeader(),
			SSEKMSEncryptionContext: w.encryption.context, BucketKeyEnabled: w.encryption.bucketKey,
		}
		if etag == "" {
			input.IfNoneMatch = w.ifNoneMatch()
		} else {
			input.IfMatch = &etag
		}
		_, err := w.client.PutObject(a.ctx, input, w.options...)
		return err
	})
}

// tokenOf returns the token of an object. It fails if there is no such object, or if it cannot tell.
func (s *Store) tokenOf(ctx context.Context, name string) (token string, err error) {
	head, err := s.head(ctx, name)
	if err != nil {
		return "", err
	}
	return head.Metadata[tokenName], nil
}

func (s *Store) head(ctx context.Context, name string) (head *s3.HeadObjectOutput, err error) {
	err = s.retry(ctx, s.reads, func(a *attempt) (err error) {
		head, err = s.client.HeadObject(a.ctx, &s3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)}, s.options...)
		return err
	})
	return head, err
}

// newBody returns a request body that the SDK can rewind. It borrows data until the SDK's call returns.
func newBody(a *attempt, data []byte) io.ReadSeeker {
	source := bytes.NewReader(data)
	return struct {
		io.Reader
		io.Seeker
	}{&progressReader{Reader: source, attempt: a}, source}
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

// Swap implements store.Store. If the reply is lost, it checks whether the swap landed, which it can tell unless
// another swap has followed.
func (s *Store) Swap(ctx context.Context, name string, data []byte, tag string) error {
	notApplied := func(err error) error {
		return s.pathError("swap", name, fmt.Errorf("%w; %w", err, store.ErrNotApplied))
	}
	w, err := s.prepareWrite(ctx, name)
	if err != nil {
		return notApplied(err)
	}
	err = w.prepareReplacing(ctx, tag)
	if err == nil {
		err = w.put(ctx, data, tag)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), refused(err, http.StatusPreconditionFailed):
		err = store.ErrChanged
	case err != nil && !w.inDoubt:
		return notApplied(err)
	}
	return s.pathError("swap", name, err)
}

func (w *write) prepareReplacing(ctx context.Context, tag string) error {
	switch tag {
	case "":
		return nil
	case noTag:
		return fmt.Errorf("the server gave no ETag, so the object cannot be replaced safely: %w", errors.ErrUnsupported)
	}
	// Some releases of MinIO let If-Match create a missing object, which would revive a deleted table.
	replaced, err := w.peek(ctx, w.name)
	if err == nil && w.name == format.PointerPath { // the last reply that the store noted may be an earlier poll's
		w.encryption, err = w.encryptionUnder(ctx, replaced)
	}
	return err
}
