package s3store_test

// These tests play what AWS does and MinIO does not.

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store/s3store"
)

func TestThrottlingIsOutlastedWhateverItsStatus(t *testing.T) {
	r := newRig(t, testenv.FakeS3(t))
	for _, code := range []string{"ThrottlingException", "RequestLimitExceeded"} {
		r.Inject(servers.Refuse(http.StatusBadRequest, code, "").Times(1))
		assert.NoError(t, r.read(t), code)
	}
}

func TestATokenThatExpiresOnItsWayIsRenewed(t *testing.T) {
	bucket, proxy := testenv.FakeS3(t).Proxied(t)
	var issued atomic.Int64
	renewable := aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{
			AccessKeyID: bucket.KeyID, SecretAccessKey: bucket.SecretKey, SessionToken: fmt.Sprint("token-", issued.Add(1)),
			CanExpire: true, Expires: time.Now().Add(time.Hour),
		}, nil
	}))
	st := s3store.New(bucket.Client(func(o *s3.Options) { o.Credentials = renewable }), bucket.Name, "")
	expired := servers.Refuse(http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
	proxy.Inject(expired.When(func(r *http.Request) bool { return r.Header.Get("X-Amz-Security-Token") == "token-1" }))
	require.NoError(t, st.Create(t.Context(), "a", strings.NewReader("")))

	proxy.Inject(expired)
	for st, requests := range map[*s3store.Store]int{st: 3, storeIn(bucket): 1} {
		st.SetPatience(time.Minute, 0)
		assert.Equal(t, requests, proxy.Count(func() {
			_, _, err := st.Load(t.Context(), "a")
			assert.ErrorIs(t, err, fs.ErrPermission)
		}))
	}
}

// The store asks for credentials before each attempt, and the SDK again within it.
func TestAFailedRenewalIsRetried(t *testing.T) {
	bucket := testenv.S3(t)
	for failing := int64(2); failing <= 5; failing++ {
		var calls atomic.Int64
		flaky := aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			if calls.Add(1) == failing {
				return aws.Credentials{}, assert.AnError
			}
			return aws.Credentials{AccessKeyID: bucket.KeyID, SecretAccessKey: bucket.SecretKey, CanExpire: true}, nil
		}))
		st := s3store.New(bucket.Client(func(o *s3.Options) { o.Credentials = flaky }), bucket.Name, "")
		require.NoError(t, st.Create(t.Context(), strconv.FormatInt(failing, 10), strings.NewReader("x")))
		assert.Greater(t, calls.Load(), failing)
	}
}

func TestAWrongClockIsCorrected(t *testing.T) {
	r := newRig(t, testenv.FakeS3(t))
	r.SetPatience(time.Minute, 0)
	r.Inject(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		now := time.Now().Add(time.Hour)
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		if signed, _ := time.Parse("20060102T150405Z", request.Header.Get("X-Amz-Date")); now.Sub(signed) > 15*time.Minute {
			servers.Refuse(http.StatusForbidden, "RequestTimeTooSkewed", "")(w, request, forward)
			return
		}
		request.Header.Del("X-Amz-Date") // the fake would check it by the true time
		forward.ServeHTTP(w, request)
	})
	require.NoError(t, r.read(t))
}

func TestAKeyThatXMLCannotHoldDoesNotStopAListing(t *testing.T) {
	r := newRig(t, testenv.FakeS3(t))
	r.Inject(func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
		encoding, key := "", "table/a b+&#x1;"
		if request.URL.Query().Get("encoding-type") == "url" {
			encoding, key = "<EncodingType>url</EncodingType>", url.QueryEscape("table/a b+\x01")
		}
		fmt.Fprintf(w, "<ListBucketResult>%s<Contents><Key>%s</Key></Contents></ListBucketResult>", encoding, key)
	})
	r.SetPatience(time.Minute, 0)
	assert.Equal(t, []string{"a b+\x01"}, tabletest.Objects(t, r, ""))
}
