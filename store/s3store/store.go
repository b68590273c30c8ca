// Package s3store keeps a table's objects in S3, or in a server that speaks its protocol.
//
// Reading needs s3:GetObject, and s3:ListBucket to tell a missing object from a forbidden one. Writing needs
// both, with s3:PutObject, s3:DeleteObject and s3:AbortMultipartUpload. A refusal matches fs.ErrPermission.
//
// Writes keep the server-side encryption that the table has, unless SetEncryption or the URL gives another. With a
// KMS key, reading also needs kms:Decrypt, and writing that and kms:GenerateDataKey.
//
// A request that stalls or meets a transient failure is sent again, for 10 seconds if it reads and a minute if it
// writes. Before its first write, a Store checks on a scratch object that the server honours If-None-Match and
// If-Match, and writes nothing if it does not.
package s3store

import (
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/store"
)

const (
	// idleConnections are kept open, so that a burst of GETs need not dial. The SDK keeps 10.
	idleConnections = 512
	// firstRegion is asked when none is set. S3's refusal names the bucket's own.
	firstRegion = "us-east-1"
)

// Store is a store.Store under one prefix of a bucket.
type Store struct {
	client      *s3.Client
	credentials credentialSource // with no provider if anonymous
	options     []func(*s3.Options)
	bucket      string
	prefix      string // empty, or ends in a slash
	unusable    error

	region      atomic.Pointer[string]
	findsRegion bool

	givenEncryption       encryptionHeaders
	keptEncryption        keptEncryption
	partsRepeatEncryption atomic.Bool

	reads, writes policy
	partSizes     partSizes
	hedger        hedger
	probe         probe
}

var _ store.Store = (*Store)(nil)

// New returns the store under a prefix, which is a folder: "a/b" holds "a/b/c" and not "a/bc". It sends nothing.
//
// The client gives the endpoint, credentials and transport, and is not changed. The Store's calls override its
// retries, checksums and logging (but for aws.LogSigning, which no call can), and use a larger pool of connections
// unless its HTTP client is a custom one.
func New(client *s3.Client, bucket, prefix string) *Store {
	given := client.Options()
	s := &Store{
		client: client, credentials: credentialSource{provider: given.Credentials}, bucket: bucket,
		reads: readPolicy, writes: writePolicy, partSizes: usualPartSizes, probe: probe{turn: make(chan struct{}, 1)},
	}
	prefix = strings.Trim(prefix, "/")
	if prefix != "" {
		s.prefix = prefix + "/"
		if !isName(prefix) {
			s.unusable = errs.Invalid(`the prefix %q is not a plain path: it has a part that is empty, "." or ".."`, prefix)
		}
	}
	if strings.Contains(aws.ToString(given.BaseEndpoint), "@") {
		s.unusable = errs.Invalid("the S3 endpoint has a user name or password in it: %s", credentialsAdvice)
	}
	if given.Region == "" {
		given.Region = firstRegion
		s.findsRegion = true
	}
	s.region.Store(&given.Region)

	transport := given.HTTPClient
	if buildable, ok := transport.(*awshttp.BuildableClient); ok {
		transport = buildable.WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns = 0
			t.MaxIdleConnsPerHost = max(t.MaxIdleConnsPerHost, idleConnections)
		})
	}
	s.options = []func(*s3.Options){func(o *s3.Options) {
		o.HTTPClient = transport
		o.Region = *s.region.Load()
		if given.Credentials != nil {
			o.Credentials = &s.credentials
		}
		// The SDK's retries miss cut bodies, give up under long throttling, and hide that a write was sent twice.
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		// Other servers mishandle the SDK's own checksums. Tables have theirs, and uploads send Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // it costs each part a round trip
		o.Logger = logging.Nop{}
		o.ClientLogMode = 0
	}}
	return s
}

// String returns the store's s3:// URL.
func (s *Store) String() string { return strings.TrimSuffix(s.url(""), "/") }

func (s *Store) url(name string) string { return "s3://" + s.bucket + "/" + s.prefix + name }

func (s *Store) key(name string) *string { return new(s.prefix + name) }

// pathError adds the operation and the object's URL to an error. It passes nil through.
func (s *Store) pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: s.url(name), Err: err}
}

func isName(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.Contains(name, "\x00")
}

func checkName(name string) error {
	if !isName(name) {
		return fmt.Errorf("object name %q: %w", name, fs.ErrInvalid)
	}
	return nil
}
