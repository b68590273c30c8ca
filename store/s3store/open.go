package s3store

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/cistern/cistern/internal/errs"
)

const credentialsAdvice = "give credentials by AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

var (
	urlStart   = regexp.MustCompile(`(?i)^s3a?:/`)
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
)

// IsURL reports whether a name is meant as an S3 URL, be it a valid one or not.
func IsURL(name string) bool { return urlStart.MatchString(name) }

// Open returns the store at s3://BUCKET/PREFIX, or s3a://. The prefix is literal, with no percent escapes.
// It sends nothing to S3. A query may give the fields of an Encryption:
//
//	?sse=aws:kms&kms-key=ARN&kms-context=NAME=VALUE,NAME=VALUE&bucket-key=true
//
// Settings come from where the AWS tools find theirs, such as AWS_PROFILE, AWS_REGION and AWS_ENDPOINT_URL.
// A custom endpoint is addressed in path style. With no region set, the first request learns the bucket's, and
// is sent twice unless that is us-east-1.
func Open(ctx context.Context, url string) (*Store, error) {
	bucket, prefix, encryption, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return open(ctx, bucket, prefix, encryption)
}

func open(ctx context.Context, bucket, prefix string, encryption Encryption) (*Store, error) {
	quiet := config.WithLogger(logging.Nop{})
	settings, err := config.LoadDefaultConfig(ctx, quiet)
	region := settings.Region
	if err == nil && region == "" {
		// Assuming a role needs some region too.
		settings, err = config.LoadDefaultConfig(ctx, quiet, config.WithDefaultRegion(firstRegion))
	}
	if err != nil {
		return nil, fmt.Errorf("reading the AWS settings: %s", redact(err.Error()))
	}
	s := New(s3.NewFromConfig(settings, func(o *s3.Options) {
		o.Region = region
		o.UsePathStyle = o.BaseEndpoint != nil
	}), bucket, prefix)
	if s.unusable != nil {
		return nil, s.unusable
	}
	if err := s.SetEncryption(encryption); err != nil {
		return nil, err
	}
	return s, nil
}

// parseURL splits an S3 URL. Its errors never quote the URL, which may hold a secret.
func parseURL(url string) (bucket, prefix string, encryption Encryption, err error) {
	scheme, rest, _ := strings.Cut(url, "://")
	path, query, hasQuery := strings.Cut(rest, "?")
	bucket, prefix, _ = strings.Cut(path, "/")
	switch {
	case !strings.EqualFold(scheme, "s3") && !strings.EqualFold(scheme, "s3a"):
		err = errs.Invalid("an S3 URL starts with s3:// or s3a://")
	case !bucketName.MatchString(bucket) && strings.Contains(rest, "@"):
		err = errs.Invalid("an S3 URL takes no user name or password: %s", credentialsAdvice)
	case strings.Contains(rest, "#"):
		err = errs.Invalid("an S3 URL takes no #")
	case !bucketName.MatchString(bucket):
		err = errs.Invalid("an S3 URL is s3://BUCKET/PREFIX, with letters, digits, dots and hyphens in the bucket's name")
	case hasQuery:
		encryption, err = parseEncryption(query)
	}
	return bucket, prefix, encryption, err
}
