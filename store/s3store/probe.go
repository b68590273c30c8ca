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
func (s *Store) prepareWrite(ctx context.Context, name string) error {
	if err := errors.Join(checkName(name), ctx.Err()); err != nil {
		return err
	}
	select {
	case s.probe.turn <- struct{}{}:
		defer func() { <-s.probe.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !s.probe.decided {
		err := s.testConditions(ctx)
		s.probe.decided, s.probe.verdict = err == nil || errors.Is(err, errors.ErrUnsupported), err
	}
	return s.probe.verdict
}

func (s *Store) testConditions(ctx context.Context) error {
	name := "probe-" + rand.Text()
	first := s.newWrite(name)
	err := first.put(ctx, nil, "")
	if err == nil || first.inDoubt {
		defer s.removeScratch(ctx, name)
	}
	if err != nil {
		return explainProbe("If-None-Match", err)
	}
	for _, condition := range []struct{ header, etag string }{
		{"If-None-Match", ""},
		{"If-Match", `"00000000000000000000000000000000"`},
	} {
		if err := s.newWrite(name).put(ctx, nil, condition.etag); !refused(err, http.StatusPreconditionFailed) {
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

// removeScratch outlasts ctx, and a failure only leaves an empty object.
func (s *Store) removeScratch(ctx context.Context, name string) {
	ctx, cancel := outlast(ctx)
	defer cancel()
	_ = s.retry(ctx, s.reads, func(a *attempt) error {
		_, err := s.client.DeleteObject(a.ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.key(name)}, s.options...)
		return err
	})
}
