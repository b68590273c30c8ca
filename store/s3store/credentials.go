package s3store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
)

// credentialSource explains a provider's failures, both to the Store and, within a request, to the SDK.
type credentialSource struct {
	provider aws.CredentialsProvider
	worked   atomic.Bool
}

// Retrieve implements aws.CredentialsProvider. A failure is retryable if the source has worked before, or says that it
// is busy. Otherwise it is most likely not set up.
func (c *credentialSource) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.provider.Retrieve(ctx)
	if err == nil {
		c.worked.Store(true)
		return credentials, nil
	}
	text := redact(err.Error())
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		text = "credential_process failed, or printed something else" // the SDK would quote its output
	}
	if c.worked.Load() {
		return credentials, &failure{text: fmt.Sprintf("could not renew the AWS credentials (%s)", text), retryable: true}
	}
	return credentials, &failure{text: fmt.Sprintf("found no AWS credentials (%s): %s", text, credentialsAdvice), retryable: isBusy(err)}
}

func isBusy(err error) bool {
	var reply interface{ HTTPStatusCode() int }
	if !errors.As(err, &reply) {
		return false
	}
	return reply.HTTPStatusCode() == http.StatusTooManyRequests || reply.HTTPStatusCode() >= http.StatusInternalServerError
}

// fetch fills the SDK's cache before an attempt's clock starts, so that a slow source of credentials is not taken
// for a slow server.
func (c *credentialSource) fetch(ctx context.Context) (aws.Credentials, error) {
	if c.provider == nil {
		return aws.Credentials{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	return c.Retrieve(ctx)
}

// invalidate makes the next fetch renew the credentials.
func (c *credentialSource) invalidate() {
	if cache, ok := c.provider.(*aws.CredentialsCache); ok {
		cache.Invalidate()
	}
}
