package s3store_test

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

func openBucket(t *testing.T) (*s3store.Bucket, testenv.Bucket, *servers.Proxy) {
	direct := testenv.MinIO(t)
	proxied, proxy := direct.Proxied(t)
	proxied.Setenv(t)
	bucket, _, err := s3store.OpenBucket(t.Context(), direct.URL("out"))
	require.NoError(t, err)
	return bucket, direct, proxy
}

func assertHolds(t *testing.T, bucket *s3store.Bucket, direct testenv.Bucket, want []byte) s3store.Object {
	t.Helper()
	object, err := bucket.Stat(t.Context(), "out")
	require.NoError(t, err)
	got := make([]byte, object.Size)
	require.NoError(t, bucket.ReadAt(t.Context(), object, got, 0))
	assert.True(t, bytes.Equal(want, got), "other bytes")
	open, err := direct.Client().ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &direct.Name})
	require.NoError(t, err)
	assert.Empty(t, open.Uploads)
	return object
}

func TestPartsGrowToFitALongStream(t *testing.T) {
	bucket, direct, proxy := openBucket(t)
	bucket.SetPartSizes(3, 1, 1)
	require.NoError(t, bucket.Replace(t.Context(), "out", bytes.NewReader([]byte("old"))))
	old := assertHolds(t, bucket, direct, []byte("old"))

	var sizes sync.Map
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		sizes.Store(r.URL.Query().Get("partNumber"), r.ContentLength>>20)
		forward.ServeHTTP(w, r)
	})
	data := tabletest.Noise(25 << 20)
	require.NoError(t, bucket.Replace(t.Context(), "out", bytes.NewReader(data)))
	for number, want := range map[string]int64{"1": 5, "2": 10, "3": 10} {
		size, _ := sizes.Load(number)
		assert.Equal(t, want, size)
	}
	require.ErrorIs(t, bucket.ReadAt(t.Context(), old, make([]byte, 1), 0), store.ErrChanged)
	require.ErrorContains(t, bucket.Replace(t.Context(), "out", bytes.NewReader(append(slices.Clip(data), 0))), "larger than 25 MiB")
	assertHolds(t, bucket, direct, data)
}

func TestAReplacementThatIsInterruptedSaysWhatHappened(t *testing.T) {
	bucket, direct, proxy := openBucket(t)
	require.NoError(t, bucket.Replace(t.Context(), "out", bytes.NewReader([]byte("old"))))
	data := tabletest.Noise(5<<20 + 1)
	interruptAt := func(parameter string) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			if r.URL.Query().Has(parameter) {
				cancel()
			}
			forward.ServeHTTP(w, r.WithContext(t.Context()))
		}).When(method(http.MethodPost)))
		return bucket.Replace(ctx, "out", bytes.NewReader(data))
	}
	require.ErrorIs(t, interruptAt("uploads"), context.Canceled)
	assertHolds(t, bucket, direct, []byte("old"))
	require.NoError(t, interruptAt("uploadId"))
	assertHolds(t, bucket, direct, data)
}
