package s3store

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/cistern/cistern/internal/errs"
)

// Mode is a kind of server-side encryption.
type Mode string

// The modes. BucketDefault asks for none, and so leaves it to the bucket.
const (
	AES256        Mode = "AES256"
	KMS           Mode = "aws:kms"
	DualKMS       Mode = "aws:kms:dsse"
	BucketDefault Mode = "bucket"
)

func (m Mode) usesKMS() bool { return m == KMS || m == DualKMS }

// Encryption says how S3 is to encrypt what a Store writes. A field that is zero stays as the table has it.
type Encryption struct {
	// Mode is KMS by default if any other field is set, unless the table has DualKMS.
	Mode Mode
	// KeyID is a KMS key's ARN, id or alias.
	KeyID string
	// Context is the KMS encryption context, which is not secret. An empty map removes the table's.
	Context map[string]string
	// BucketKey turns S3 Bucket Keys on or off.
	BucketKey *bool
}

const (
	// contextName is the user metadata that holds a copy of an object's encryption context, which S3 does not return.
	contextName = "cistern-kms-context"
	// maxContextBytes of JSON, once in Base64, fit in the 2 KB that S3 allows for user metadata.
	maxContextBytes = 1024
)

// SetEncryption changes the table's encryption, from the Store's first write on. Call it before any other method.
// Without it, writes keep the encryption that the table has. An error matches reader.ErrInvalid.
func (s *Store) SetEncryption(e Encryption) error {
	given := encryptionHeaders{mode: e.Mode, keyID: e.KeyID, bucketKey: e.BucketKey}
	switch {
	case e.Mode != "" && e.Mode != AES256 && e.Mode != BucketDefault && !e.Mode.usesKMS():
		return errs.Invalid("the mode of encryption is %s, %s, %s or %s", AES256, KMS, DualKMS, BucketDefault)
	case e.Mode != "" && !e.Mode.usesKMS() && (e.KeyID != "" || e.Context != nil || e.BucketKey != nil):
		return errs.Invalid("the encryption %s takes no KMS key, context or bucket key", e.Mode)
	case e.Mode == DualKMS && e.BucketKey != nil && *e.BucketKey:
		return errs.Invalid("S3 has no bucket keys for %s", DualKMS)
	case strings.ContainsFunc(e.KeyID, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errs.Invalid("a KMS key is an ARN, an id or an alias, with no spaces")
	}
	if e.Context != nil {
		given.context = new("")
	}
	if len(e.Context) > 0 {
		pairs, _ := json.Marshal(e.Context) // a map of strings cannot fail
		if len(pairs) > maxContextBytes {
			return errs.Invalid("the encryption context takes %d bytes as JSON, past the limit of %d", len(pairs), maxContextBytes)
		}
		given.context = new(base64.StdEncoding.EncodeToString(pairs))
	}
	s.givenEncryption = given
	return nil
}

// encryptionHeaders is an Encryption as S3 takes and reports it.
type encryptionHeaders struct {
	mode      Mode
	keyID     string
	context   *string // JSON in Base64
	bucketKey *bool
}

// over returns e with its unset fields taken from the table's encryption.
func (e encryptionHeaders) over(kept encryptionHeaders) encryptionHeaders {
	if e == (encryptionHeaders{}) {
		e.mode = kept.mode
	} else if e.mode == "" && kept.mode != DualKMS {
		e.mode = KMS
	}
	e.mode = cmp.Or(e.mode, kept.mode)
	if !e.mode.usesKMS() {
		return encryptionHeaders{mode: e.mode}
	}
	e.keyID = cmp.Or(e.keyID, kept.keyID)
	e.context = cmp.Or(e.context, kept.context)
	e.bucketKey = cmp.Or(e.bucketKey, kept.bucketKey)
	if e.mode == DualKMS {
		e.bucketKey = nil
	}
	if e.context != nil && *e.context == "" {
		e.context = nil
	}
	return e
}

func (e encryptionHeaders) modeHeader() types.ServerSideEncryption {
	if e.mode == BucketDefault {
		return ""
	}
	return types.ServerSideEncryption(e.mode)
}

func (e encryptionHeaders) keyHeader() *string {
	if e.keyID == "" {
		return nil
	}
	return &e.keyID
}
