package s3store

import (
	"errors"
	"net/http"
	"slices"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// continueUpload sends a part of an upload, or its completion. AWS accepts encryption headers only when an upload
// starts, but MinIO applies a policy that demands them to every request. So they are repeated once a server has
// refused a request without them.
func (w *write) continueUpload(send func(options []func(*s3.Options)) error) error {
	if w.encryption.modeHeader() == "" {
		return send(w.options)
	}
	if w.partsRepeatEncryption.Load() {
		return send(w.optionsWithEncryption())
	}
	denial := send(w.options)
	if statusOf(denial) != http.StatusForbidden {
		return denial
	}
	err := send(w.optionsWithEncryption())
	if statusOf(err) == http.StatusBadRequest { // the denial had another cause
		return denial
	}
	if err == nil {
		w.partsRepeatEncryption.Store(true)
	}
	return err
}

func (w *write) optionsWithEncryption() []func(*s3.Options) {
	const header = "X-Amz-Server-Side-Encryption"
	options := append(slices.Clip(w.options), s3.WithAPIOptions(smithyhttp.SetHeaderValue(header, string(w.encryption.mode))))
	if w.encryption.keyID != "" {
		options = append(options, s3.WithAPIOptions(smithyhttp.SetHeaderValue(header+"-Aws-Kms-Key-Id", w.encryption.keyID)))
	}
	return options
}

// statusOf returns the HTTP status in one of the SDK's errors, or 0.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}
