package s3store_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

func storeIn(bucket testenv.Bucket) *s3store.Store {
	return s3store.New(bucket.Client(), bucket.Name, "table")
}

// rig is a store behind a proxy. It has passed its probe, and holds data as "object". It is so patient that a
// loaded machine causes no retry.
type rig struct {
	*s3store.Store
	*servers.Proxy
	bucket testenv.Bucket
	data   []byte
}

func newRig(t *testing.T, bucket testenv.Bucket) rig {
	proxied, proxy := bucket.Proxied(t)
	r := rig{storeIn(proxied), proxy, bucket, tabletest.Noise(100 << 10)}
	r.SetPatience(time.Minute, time.Minute)
	require.NoError(t, r.Create(t.Context(), "object", bytes.NewReader(r.data)))
	return r
}

// read checks the bytes of a read that succeeds.
func (r rig) read(t *testing.T) error {
	piece := make([]byte, 64<<10)
	err := r.ReadAt(t.Context(), "object", piece, 1000)
	assert.True(t, err != nil || bytes.Equal(r.data[1000:][:len(piece)], piece), "wrong bytes")
	return err
}

func method(name string) func(*http.Request) bool {
	return func(r *http.Request) bool { return r.Method == name }
}

func TestTheContractHoldsOnMinIO(t *testing.T) {
	testenv.Need(t, "minio")
	tabletest.StoreContract(t, func(t *testing.T) store.Store { return storeIn(testenv.MinIO(t)) })
}

func TestTheContractHoldsOnAFakeAtTheBucketsRoot(t *testing.T) {
	tabletest.StoreContract(t, func(t *testing.T) store.Store {
		bucket := testenv.FakeS3(t)
		return s3store.New(bucket.Client(), bucket.Name, "")
	})
}

func TestAPrefixIsAFolder(t *testing.T) {
	bucket := testenv.S3(t)
	under := func(prefix string) *s3store.Store { return s3store.New(bucket.Client(), bucket.Name, prefix) }
	require.NoError(t, under("a/bc").Create(t.Context(), "x", strings.NewReader("")))
	require.NoError(t, under("/a/b/").Create(t.Context(), "y", strings.NewReader("")))
	_, err := bucket.Client().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket.Name, Key: new("a/b/folder/")})
	require.NoError(t, err)

	assert.Equal(t, []string{"y"}, tabletest.Objects(t, under("a/b"), ""))
	require.NoError(t, under("a/b").Delete(t.Context(), []string{"c/x", "x", "y"}))
	assert.Equal(t, []string{"a/bc/x"}, tabletest.Objects(t, under(""), "a/bc"))
	assert.Equal(t, bucket.URL("a/b"), under("a/b/").String())
	_, _, err = under("a/b/../bc").Load(t.Context(), "x")
	require.ErrorIs(t, err, reader.ErrInvalid)
}

func TestAPrefixMayHoldWhatAURLWouldEscape(t *testing.T) {
	for _, bucket := range []testenv.Bucket{testenv.S3(t), testenv.FakeS3(t)} {
		st := s3store.New(bucket.Client(), bucket.Name, "a b+c%41/day=é&")
		require.NoError(t, st.Create(t.Context(), "x", strings.NewReader("")))
		assert.Equal(t, []string{"x"}, tabletest.Objects(t, st, ""))
		require.NoError(t, st.Delete(t.Context(), []string{"x"}))
		assert.Empty(t, tabletest.Objects(t, st, ""))
	}
}

func TestListingAndDeletingGoPastAThousand(t *testing.T) {
	r := newRig(t, testenv.FakeS3(t))
	names := make([]string, 1001)
	for i := range names {
		names[i] = fmt.Sprintf("data/%04d", i)
		require.NoError(t, r.Create(t.Context(), names[i], strings.NewReader("")))
	}
	assert.Equal(t, 2, r.Count(func() { assert.Equal(t, names, tabletest.Objects(t, r, "data/")) }))
	assert.Equal(t, 2, r.Count(func() { assert.NoError(t, r.Delete(t.Context(), names)) }))
	assert.Equal(t, []string{"object"}, tabletest.Objects(t, r, ""))
}

func reply(body string) servers.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fmt.Fprint(w, body) }
}

func TestAListingThatCannotGoOnIsAnError(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(reply("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"))
	_, err := tabletest.Collect(r.List(t.Context(), ""))
	require.ErrorContains(t, err, "cut a listing short")

	r.Inject(servers.CutBody().Times(1))
	assert.Equal(t, []string{"object"}, tabletest.Objects(t, r, ""))
}

func TestDeleteHeedsTheErrorOfEachKey(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	failKey := func(code string) servers.Fault {
		return reply("<DeleteResult><Error><Key>table/object</Key><Code>" + code + "</Code></Error></DeleteResult>").Times(1)
	}
	r.Inject(failKey("AccessDenied"))
	err := r.Delete(t.Context(), []string{"other", "object"})
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, r.bucket.URL("table/object"))

	r.Inject(failKey("InternalError"))
	require.NoError(t, r.Delete(t.Context(), []string{"other", "object"}))
	assert.Empty(t, tabletest.Objects(t, r, ""))
}

func TestDeleteSendsTheChecksumThatEveryServerKnows(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(servers.Refuse(http.StatusBadRequest, "MissingContentMD5", "").When(func(request *http.Request) bool {
		return request.Header.Get("Content-MD5") == "" || request.Header.Get("X-Amz-Checksum-Crc32") != ""
	}))
	require.NoError(t, r.Delete(t.Context(), []string{"object"}))
	assert.Empty(t, tabletest.Objects(t, storeIn(r.bucket), ""))
}

func TestATableIsReadWithOnlyGetObject(t *testing.T) {
	bucket := testenv.MinIO(t)
	items := tabletest.Items(5000, "text")
	tabletest.Write(t, storeIn(bucket), tabletest.ByID(), items...)

	st := storeIn(bucket.Restrict(t, "s3:GetObject"))
	assert.Equal(t, items, tabletest.ReadAll[tabletest.Item](t, st, ""))
	require.NoError(t, admin.Verify(t.Context(), st, ""))

	before := tabletest.Objects(t, storeIn(bucket), "")
	_, err := tabletest.TryWrite(t.Context(), st, tabletest.ByID(), items...)
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorIs(t, st.Swap(t.Context(), "current.json", nil, "tag"), store.ErrNotApplied)
	require.ErrorIs(t, st.Delete(t.Context(), before), fs.ErrPermission)
	assert.Equal(t, before, tabletest.Objects(t, storeIn(bucket), ""))
}

func TestTheDocumentedActionsAreEnoughToWrite(t *testing.T) {
	bucket := testenv.MinIO(t).Restrict(t, "s3:GetObject", "s3:ListBucket", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload")
	st := storeIn(bucket)
	for version := range int64(2) {
		assert.Equal(t, version+1, tabletest.Write(t, st, tabletest.ByID(), tabletest.Items(3, "text")...).Version)
	}
	require.NoError(t, st.Create(t.Context(), "large", bytes.NewReader(tabletest.Noise(6<<20))))
	assert.Empty(t, tabletest.Objects(t, st, "probe"))
}
