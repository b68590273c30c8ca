package s3store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// probe remembers whether the server honours conditions. One that ignores them would let commits overwrite
// one another in silence.
type probe struct {
	turn    chan struct{} // a lock that a context can give up on
	decided bool
	verdict error
}

// prepareWrite checks a name and, the first time, the server.
func (s *Store) prepareWrite(ctx context.Context, name string) (*write, error) {
	if err := errors.Join(checkName(name), ctx.Err()); err != nil {
		return nil, err
	}
	select {
	case s.probe.turn <- struct{}{}:
		defer func() { <-s.probe.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	encryption, err := s.learnEncryption(ctx)
	if err != nil {
		return nil, fmt.Errorf("learning the table's encryption: %w", err)
	}
	if !s.probe.decided {
		err := s.testConditions(ctx, encryption)
		s.probe.decided = err == nil || errors.Is(err, errors.ErrUnsupported)
		s.probe.verdict = err
	}
	return s.newWrite(name, encryption), s.probe.verdict
}

func (s *Store) testConditions(ctx context.Context, encryption encryptionHeaders) error {
	name := "probe-" + rand.Text()
	first := s.newWrite(name, encryption)
	err := first.put(ctx, nil, "")
	if err == nil || first.inDoubt {
		defer s.removeScratch(ctx, name)
	}
	if err != nil && encryption.modeHeader() != "" { // a server with no KMS answers 501 too
		return fmt.Errorf("trying a conditional write on a scratch object, with the encryption %s: %w", encryption.mode, err)
	}
	if err != nil {
		return explainProbe("If-None-Match", err)
	}
	for _, condition := range []struct{ header, etag string }{
		{"If-None-Match", ""},
		{"If-Match", `"00000000000000000000000000000000"`},
	} {
		if err := s.newWrite(name, encryption).put(ctx, nil, condition.etag); !refused(err, http.StatusPreconditionFailed) {
			return explainProbe(condition.header, err)
		}
	}
	return nil
}

func explainProbe(header string, err error) error {
	if err == nil || refused(err, http.StatusNotImplemented) {
		return fmt.Errorf("the server does not honour %s on a PUT, so writers could overwrite one another: %w", header, errors.ErrUnsupported)
	}
	return fmt.Errorf("trying a conditional write on a scratch object: %w", err)
}

// removeScratch deletes the probe's object, even if ctx has ended. A failure only leaves an empty object.
func (s *Store) removeScratch(ctx context.Context, name string) {
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	_ = s.retry(ctx, s.reads, func(a *attempt) error {
		_, err := s.client.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)}, s.options...)
		return err
	})
}
