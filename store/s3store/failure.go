package s3store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
)

// failure is why an attempt failed. It keeps only the text of its cause. The cause's chain could hold a signed
// request, or match io.ErrUnexpectedEOF or fs.ErrNotExist and so be mistaken for damage to the table.
type failure struct {
	text      string
	kind      error // what errors.Is matches, if anything
	status    int
	code      string
	region    string // the bucket's, if that is not the one asked
	retryable bool
	stalled   bool
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.kind }

var regionName = regexp.MustCompile(`^[a-zA-Z0-9-]{1,63}$`)

func explain(err error, region string) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	reply, sent := errors.AsType[*awshttp.ResponseError](err)
	if !sent {
		return &failure{text: err.Error()}
	}
	if reply.HTTPStatusCode() == 0 {
		return explainNoReply(reply.Err)
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return &failure{text: fmt.Sprintf("the reply is cut or is not from S3 (HTTP %d)", reply.HTTPStatusCode()), retryable: true}
	}
	f := explainRefusal(reply.HTTPStatusCode(), refusal.ErrorCode(), refusal.ErrorMessage(), reply.ServiceRequestID())
	actual := reply.Response.Header.Get("X-Amz-Bucket-Region")
	misdirected := f.status == http.StatusMovedPermanently || f.status == http.StatusBadRequest
	if misdirected && actual != region && regionName.MatchString(actual) {
		f.region = actual
		f.text = fmt.Sprintf("the bucket is in region %s, not %s: set AWS_REGION=%[1]s", actual, region)
	}
	return f
}

func explainNoReply(err error) *failure {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	permanent := untrusted || errors.Is(err, http.ErrSchemeMismatch) || lookup != nil && lookup.IsNotFound
	return &failure{text: "no reply from the server: " + err.Error(), retryable: !permanent}
}

func explainRefusal(status int, code, message, requestID string) *failure {
	f := &failure{status: status, code: code}
	cause := "the server refused"
	switch code {
	case "NoSuchKey":
		f.text = "no such object"
		f.kind = fs.ErrNotExist
		return f
	case "NoSuchBucket":
		cause = "the bucket does not exist"
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		cause = "the bucket may be in another region: check AWS_REGION"
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "ExpiredToken":
		cause = "the credentials are wrong or have expired"
		f.kind = fs.ErrPermission
	case "AccessDenied", "Forbidden":
		cause = "access is denied"
		f.kind = fs.ErrPermission
	case "RequestTimeTooSkewed": // the SDK corrects its clock by the reply
		cause = "this host's clock is wrong"
		f.retryable = true
	case "RequestTimeout", "BadDigest", "InternalError":
		f.retryable = true
	}
	if _, throttled := retry.DefaultThrottleErrorCodes[code]; throttled || strings.HasPrefix(code, "SlowDown") {
		cause = "the server is throttling requests"
		f.retryable = true
	}
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		f.retryable = true
	case http.StatusNotImplemented:
	default:
		f.retryable = f.retryable || status >= http.StatusInternalServerError
	}
	if requestID != "" {
		requestID = ", request " + requestID
	}
	f.text = fmt.Sprintf("%s (HTTP %d %s%s: %s)", cause, status, code, requestID, strings.TrimSuffix(message, "."))
	return f
}

// refused reports whether err is a refusal with a status.
func refused(err error, status int) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && f.status == status
}

// mayHaveLanded reports whether a write that the SDK failed may have been applied, or may yet be.
func mayHaveLanded(err error) bool {
	if _, ours := errors.AsType[*failure](err); ours { // it was never signed, or was refused
		return false
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return false
	}
	reply, ok := errors.AsType[*awshttp.ResponseError](err)
	return !ok || reply.HTTPStatusCode() < 300 || reply.HTTPStatusCode() >= 500
}

const hidden = "[hidden]"

var (
	signatureOrKeyID = regexp.MustCompile(`[0-9a-f]{64,}|\bA[KS]IA[A-Z0-9]{16}\b`)
	userinfo         = regexp.MustCompile(`://\S*@`)
)

// redact removes secrets from text, and whatever looks like one.
func redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.NewReplacer(secret, hidden, url.QueryEscape(secret), hidden).Replace(text)
		}
	}
	return userinfo.ReplaceAllString(signatureOrKeyID.ReplaceAllString(text, hidden), "://"+hidden+"@")
}
