package s3store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/store"
)

// Bucket reads and writes objects that are no part of a table, such as a build's input, with a Store's settings and
// retries. It takes any key. It is safe for concurrent use.
type Bucket struct {
	root *Store
}

// Object is one version of an object.
type Object struct {
	Key  string
	Size int64
	ETag string
}

// OpenBucket returns the bucket of a URL that Open would take, and the key that follows it, which may be empty or end
// in a slash. It sends nothing to S3.
func OpenBucket(ctx context.Context, url string) (_ *Bucket, key string, _ error) {
	bucket, key, encryption, err := parseURL(url)
	if err != nil {
		return nil, "", err
	}
	root, err := open(ctx, bucket, "", encryption)
	if err != nil {
		return nil, "", err
	}
	return &Bucket{root}, key, nil
}

// URL returns the s3:// URL of a key.
func (b *Bucket) URL(key string) string { return b.root.url(key) }

// Key returns the key of a URL that is valid, is in this bucket, and has no query. It takes far less time than OpenBucket.
func (b *Bucket) Key(url string) (key string, ok bool) {
	bucket, key, _, err := parseURL(url)
	return key, err == nil && bucket == b.root.bucket && !strings.Contains(url, "?")
}

// Stat returns an object's current version. The error matches fs.ErrNotExist if the object is missing, or the bucket.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	head, err := b.root.head(ctx, key)
	if refused(err, http.StatusNotFound) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return Object{}, b.root.pathError("read", key, err)
	}
	return Object{Key: key, Size: aws.ToInt64(head.ContentLength), ETag: aws.ToString(head.ETag)}, nil
}

// List yields the objects whose keys start with prefix, in no set order. An error ends it.
func (b *Bucket) List(ctx context.Context, prefix string) iter.Seq2[Object, error] {
	return b.list(ctx, s3.ListObjectsV2Input{Prefix: &prefix})
}

// HasPrefix reports whether any key starts with prefix.
func (b *Bucket) HasPrefix(ctx context.Context, prefix string) (bool, error) {
	for _, err := range b.list(ctx, s3.ListObjectsV2Input{Prefix: &prefix, MaxKeys: new(int32(1))}) {
		return err == nil, err
	}
	return false, nil
}

func (b *Bucket) list(ctx context.Context, input s3.ListObjectsV2Input) iter.Seq2[Object, error] {
	prefix := *input.Prefix
	return func(yield func(Object, error) bool) {
		for page, err := range b.root.listPages(ctx, input) {
			if err != nil {
				yield(Object{}, b.root.pathError("list", prefix, err))
				return
			}
			for _, listed := range page.Contents {
				object := Object{Key: listedKey(page, listed.Key), Size: aws.ToInt64(listed.Size), ETag: aws.ToString(listed.ETag)}
				if object.Key == "" || !strings.HasPrefix(object.Key, prefix) { // to skip it could lose rows
					err = fmt.Errorf("the server listed the key %q, which is malformed or has another prefix", aws.ToString(listed.Key))
				}
				if !yield(object, b.root.pathError("list", prefix, err)) || err != nil {
					return
				}
			}
		}
	}
}

// ReadAt fills p, which is not empty, from one version of an object. If that has been replaced or deleted, the error
// matches store.ErrChanged.
func (b *Bucket) ReadAt(ctx context.Context, object Object, p []byte, off int64) error {
	if bareETag(object.ETag) == "" {
		return b.root.pathError("read", object.Key, errors.New("the server gave no ETag, so a change to the object would go unseen"))
	}
	span := spanOf(p, off)
	input := &s3.GetObjectInput{Bucket: &b.root.bucket, Key: &object.Key, Range: new("bytes=" + span), IfMatch: &object.ETag}
	err := b.root.sendGet(ctx, input, func(reply *s3.GetObjectOutput, body io.Reader) error {
		if reply.ETag != nil && bareETag(*reply.ETag) != bareETag(object.ETag) { // some servers ignore If-Match
			return &failure{status: http.StatusPreconditionFailed}
		}
		return readRange(reply, body, span, p, off)
	})
	shrank := off+int64(len(p)) <= object.Size && refused(err, http.StatusRequestedRangeNotSatisfiable)
	if shrank || refused(err, http.StatusPreconditionFailed) || errors.Is(err, fs.ErrNotExist) {
		err = store.ErrChanged
	}
	return b.root.pathError("read", object.Key, err)
}

// bareETag drops the quotes, which some servers leave out of listings.
func bareETag(etag string) string { return strings.Trim(etag, `"`) }

// Replace makes what r holds the object at a key. If r or the upload fails, or ctx ends before the last request, any
// old object stays and the upload is aborted. The old object's encryption is kept, unless the URL gave another.
//
// An object can have 932 GiB. Replace holds 45 MiB of it at a time, rising to 480 MiB as it grows past 150 GiB.
func (b *Bucket) Replace(ctx context.Context, key string, r io.Reader) error {
	var kept encryptionHeaders
	old, err := b.root.head(ctx, key)
	switch {
	case err == nil:
		kept = reportedEncryption(Mode(old.ServerSideEncryption), old.SSEKMSKeyId, old.BucketKeyEnabled, old.Metadata)
	case !refused(err, http.StatusNotFound) && !refused(err, http.StatusForbidden): // a writer need not be allowed to read
		return b.root.pathError("write", key, err)
	}
	w := b.root.newWrite(key, b.root.givenEncryption.over(kept))
	w.replaces = true
	err = w.create(ctx, r)
	if err != nil && w.inDoubt {
		err = fmt.Errorf("it is either as it was, or complete: %s", err.Error()) // no caller may take it for a plain interruption
	}
	return b.root.pathError("write", key, err)
}
