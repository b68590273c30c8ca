package s3store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// deleteBatch is the most keys that S3 deletes in one request.
const deleteBatch = 1000

// List implements store.Store. It skips keys that are not valid names, such as the folder markers of other tools.
func (s *Store) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for page, err := range s.listPages(ctx, s3.ListObjectsV2Input{Prefix: s.key(prefix)}) {
			if err != nil {
				yield("", s.pathError("list", prefix, err))
				return
			}
			for _, object := range page.Contents {
				name, inside := strings.CutPrefix(listedKey(page, object.Key), s.prefix)
				if inside && strings.HasPrefix(name, prefix) && isName(name) && !yield(name, nil) {
					return
				}
			}
		}
	}
}

// listedKey decodes a key, unless the server ignored the request to encode it. One that is malformed gives "".
func listedKey(page *s3.ListObjectsV2Output, listed *string) string {
	key := aws.ToString(listed)
	if page.EncodingType == types.EncodingTypeUrl {
		key, _ = url.QueryUnescape(key)
	}
	return key
}

// listPages yields the pages of a listing. An error ends it.
func (s *Store) listPages(ctx context.Context, input s3.ListObjectsV2Input) iter.Seq2[*s3.ListObjectsV2Output, error] {
	input.Bucket = &s.bucket
	input.EncodingType = types.EncodingTypeUrl // XML cannot hold every key
	return func(yield func(*s3.ListObjectsV2Output, error) bool) {
		for {
			page, err := s.listPage(ctx, &input)
			if !yield(page, err) || err != nil || !aws.ToBool(page.IsTruncated) {
				return
			}
			input.ContinuationToken = page.NextContinuationToken
		}
	}
}

func (s *Store) listPage(ctx context.Context, input *s3.ListObjectsV2Input) (page *s3.ListObjectsV2Output, err error) {
	// A page can take as long as a write, when S3 has many deleted keys to pass over.
	err = s.retry(ctx, policy{s.writes.stallTimeout, s.reads.retryFor}, func(a *attempt) (err error) {
		page, err = s.client.ListObjectsV2(a.ctx, input, s.options...)
		return err
	})
	if err != nil {
		return nil, err
	}
	next := aws.ToString(page.NextContinuationToken)
	if aws.ToBool(page.IsTruncated) && (next == "" || next == aws.ToString(input.ContinuationToken)) {
		return nil, errors.New("the server cut a listing short, and gave no way to go on")
	}
	return page, nil
}

// Delete implements store.Store. It deletes in batches of 1,000, in order, and stops at the first with a failure.
func (s *Store) Delete(ctx context.Context, names []string) error {
	for _, name := range names {
		if err := checkName(name); err != nil {
			return s.pathError("delete", name, err)
		}
	}
	for batch := range slices.Chunk(names, deleteBatch) {
		if err := s.deleteAll(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// useContentMD5 replaces the CRC that the SDK gives a request that needs a checksum. Some servers know only MD5.
func useContentMD5(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("AWSChecksum:ComputeInputPayloadChecksum") // if another SDK has renamed it, both go
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func (s *Store) deleteAll(ctx context.Context, names []string) error {
	left := make([]types.ObjectIdentifier, len(names))
	for i, name := range names {
		left[i].Key = s.key(name)
	}
	err := s.retry(ctx, s.writes, func(a *attempt) error {
		reply, err := s.client.DeleteObjects(a.ctx, &s3.DeleteObjectsInput{
			Bucket: &s.bucket, Delete: &types.Delete{Objects: left, Quiet: new(true)},
		}, append(slices.Clip(s.options), s3.WithAPIOptions(useContentMD5))...)
		if err != nil {
			return err
		}
		failed := slices.DeleteFunc(reply.Errors, func(e types.Error) bool { return aws.ToString(e.Code) == "NoSuchKey" })
		if len(failed) == 0 {
			return nil
		}
		left = make([]types.ObjectIdentifier, len(failed))
		for i := range failed {
			left[i].Key = failed[i].Key
		}
		return explainRefusal(http.StatusOK, aws.ToString(failed[0].Code), aws.ToString(failed[0].Message), "")
	})
	if err != nil && len(left) > 1 {
		err = fmt.Errorf("and %d more: %w", len(left)-1, err)
	}
	return s.pathError("delete", strings.TrimPrefix(aws.ToString(left[0].Key), s.prefix), err)
}
