package s3store_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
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

const (
	modeHeader      = "X-Amz-Server-Side-Encryption"
	keyHeader       = modeHeader + "-Aws-Kms-Key-Id"
	contextHeader   = modeHeader + "-Context"
	bucketKeyHeader = modeHeader + "-Bucket-Key-Enabled"
	contextMetadata = "X-Amz-Meta-Cistern-Kms-Context"

	// withKey is how MinIO reports an object that has its key.
	withKey = "aws:kms arn:aws:kms:" + servers.KMSKey
)

// copyEncrypted uploads a directory's objects as another tool would, with a mode of encryption.
func copyEncrypted(t *testing.T, from store.Dir, to testenv.Bucket, mode string) {
	client := to.Client(func(o *s3.Options) {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(modeHeader, mode))
		if mode == "aws:kms" {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(keyHeader, servers.KMSKey))
		}
	})
	for _, name := range tabletest.Objects(t, from, "") {
		data, _, err := from.Load(t.Context(), name)
		require.NoError(t, err)
		_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &to.Name, Key: new("table/" + name), Body: bytes.NewReader(data)})
		require.NoError(t, err)
	}
}

func assertAllEncrypted(t *testing.T, bucket testenv.Bucket, want string) {
	t.Helper()
	for _, name := range tabletest.Objects(t, storeIn(bucket), "") {
		head, err := bucket.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &bucket.Name, Key: new("table/" + name)})
		require.NoError(t, err)
		assert.Equal(t, want, strings.TrimSpace(fmt.Sprint(head.ServerSideEncryption, " ", aws.ToString(head.SSEKMSKeyId))), name)
	}
}

// demanding returns the bucket under a policy that refuses a write with no encryption header.
func demanding(t *testing.T, bucket testenv.Bucket) testenv.Bucket {
	var err error
	bucket.Access, err = bucket.Assume(t.Context(), `{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"},
		{"Effect": "Deny", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::*",
			"Condition": {"Null": {"s3:x-amz-server-side-encryption": "true"}}}]}`)
	require.NoError(t, err)
	require.ErrorIs(t, storeIn(bucket).Create(t.Context(), "plain", strings.NewReader("")), fs.ErrPermission)
	return bucket
}

func smallTable(t *testing.T) store.Dir {
	dir := store.Dir(t.TempDir())
	tabletest.Write(t, dir, tabletest.ByID(), tabletest.Items(10, "first")...)
	return dir
}

func eraseARow(t *testing.T, open func() store.Store) {
	deletion, err := admin.Delete(t.Context(), open(), reader.Query{Prefix: reader.Key{0}})
	require.NoError(t, err)
	require.False(t, deletion.Unchanged)
	_, err = admin.Compact(t.Context(), open(), &admin.CompactOptions{Full: true})
	require.NoError(t, err)
	_, err = admin.GC(t.Context(), open(), &admin.GCOptions{Retain: new(time.Duration(0))})
	require.NoError(t, err)
}

func TestEveryWriteKeepsATablesEncryption(t *testing.T) {
	for mode, want := range map[string]string{"aws:kms": withKey, "AES256": "AES256"} {
		t.Run(mode, func(t *testing.T) {
			bucket := demanding(t, testenv.MinIO(t))
			copyEncrypted(t, smallTable(t), bucket, mode)
			open := func() store.Store { return storeIn(bucket) } // each verb is a new process

			tabletest.Write(t, open(), tabletest.ByID(), tabletest.Items(10, "rebuilt")...)
			_, err := admin.Rollback(t.Context(), open(), nil)
			require.NoError(t, err)
			appending := tabletest.ByID()
			appending.Append = true
			tabletest.Write(t, open(), appending, tabletest.Items(3, "appended")...)
			require.NoError(t, open().Create(t.Context(), "in-parts", bytes.NewReader(make([]byte, partBytes+1))))
			assertAllEncrypted(t, bucket, want)
			eraseARow(t, open)
			assertAllEncrypted(t, bucket, want)
			require.NoError(t, admin.Verify(t.Context(), open(), ""))
		})
	}
}

func TestPublishingAFirstWriteKeepsItsEncryption(t *testing.T) {
	for mode, want := range map[string]string{"aws:kms": withKey, "AES256": "AES256"} {
		bucket, dir := demanding(t, testenv.MinIO(t)), store.Dir(t.TempDir())
		staging := tabletest.ByID()
		staging.NoPublish = true
		staged := tabletest.Write(t, dir, staging, tabletest.Items(10, "first")...)
		copyEncrypted(t, dir, bucket, mode)

		_, err := admin.Publish(t.Context(), storeIn(bucket), staged.WriteID, nil)
		require.NoError(t, err)
		assertAllEncrypted(t, bucket, want)
	}
}

func TestARetiredOrStagedWriteDoesNotBringItsKeyBack(t *testing.T) {
	bucket := testenv.MinIO(t)
	given := func(e s3store.Encryption) store.Store {
		st := storeIn(bucket)
		require.NoError(t, st.SetEncryption(e))
		return st
	}
	keyed, staging := s3store.Encryption{KeyID: servers.KMSKey}, tabletest.ByID()
	staging.NoPublish = true
	tabletest.Write(t, given(keyed), tabletest.ByID(), tabletest.Items(10, "retired")...)
	tabletest.Write(t, given(s3store.Encryption{Mode: s3store.AES256}), tabletest.ByID(), tabletest.Items(10, "current")...)
	staged := tabletest.Write(t, given(keyed), staging, tabletest.Items(10, "staged")...)

	server := storeIn(bucket)
	for _, version := range []string{"1", staged.WriteID} {
		require.Len(t, tabletest.ReadAll[tabletest.Item](t, server, version), 10)
	}
	eraseARow(t, func() store.Store { return server })
	assertAllEncrypted(t, bucket, "AES256")
}

func TestATableWhosePointerHasLostTheKeyGetsItBack(t *testing.T) {
	bucket := testenv.MinIO(t)
	copyEncrypted(t, smallTable(t), bucket, "aws:kms")
	pointer, _, err := storeIn(bucket).Load(t.Context(), "current.json")
	require.NoError(t, err)
	_, err = bucket.Client().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket.Name, Key: new("table/current.json"), Body: bytes.NewReader(pointer)})
	require.NoError(t, err)

	eraseARow(t, func() store.Store { return storeIn(bucket) })
	assertAllEncrypted(t, bucket, withKey)
}

func TestALongLivedStoreFollowsAChangeOfEncryption(t *testing.T) {
	bucket, dir := testenv.MinIO(t), smallTable(t)
	st := storeIn(bucket)
	for _, change := range [][2]string{{"AES256", "AES256"}, {"aws:kms", withKey}, {"AES256", "AES256"}} {
		require.NoError(t, st.Delete(t.Context(), tabletest.Objects(t, st, "")))
		copyEncrypted(t, dir, bucket, change[0])
		eraseARow(t, func() store.Store { return st })
		assertAllEncrypted(t, bucket, change[1])
	}
}

// awsEncryption stands in for what MinIO lacks. As AWS documents it, a read reports an object's mode, key and bucket
// key, but never its context, and the parts of an upload take none of these.
type awsEncryption struct {
	mu      sync.Mutex
	objects map[string]http.Header
	written map[[4]string]bool // each mode, key, context and bucket key that a write has asked for
}

func (a *awsEncryption) serve(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	asked := http.Header{}
	// The fake would keep a replaced object's metadata.
	for _, name := range []string{modeHeader, keyHeader, contextHeader, bucketKeyHeader, contextMetadata} {
		if value := r.Header.Get(name); value != "" {
			asked.Set(name, value)
		}
		r.Header.Del(name)
	}
	begins := r.Method == http.MethodPut && !isPart(r) || r.URL.Query().Has("uploads")
	if !begins && len(asked) > 0 {
		servers.Refuse(http.StatusBadRequest, "InvalidArgument", "")(w, r, forward)
		return
	}
	servers.EditReply(func(reply *httptest.ResponseRecorder) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if begins {
			a.objects[r.URL.Path] = asked
			a.written[[4]string{asked.Get(modeHeader), asked.Get(keyHeader), asked.Get(contextHeader), asked.Get(bucketKeyHeader)}] = true
		}
		for name, values := range a.objects[r.URL.Path] {
			if name != contextHeader {
				reply.Header()[name] = values
			}
		}
	})(w, r, forward)
}

func TestWhatIsGivenOnceIsKept(t *testing.T) {
	const key = "arn:aws:kms:eu-west-1:111122223333:key/one"
	teamMaps := base64.StdEncoding.EncodeToString([]byte(`{"team":"maps"}`))
	bucket, proxy := testenv.FakeS3(t).Proxied(t)
	server := &awsEncryption{objects: map[string]http.Header{}, written: map[[4]string]bool{}}
	proxy.Inject(server.serve)
	bucket.Setenv(t)
	for _, step := range []struct {
		query string
		want  [4]string
	}{
		{"", [4]string{}},
		{"?kms-key=" + key + "&kms-context=team=maps&bucket-key=true", [4]string{"aws:kms", key, teamMaps, "true"}},
		{"?sse=aws:kms", [4]string{"aws:kms", key, teamMaps, "true"}},
		{"?sse=aws:kms:dsse", [4]string{"aws:kms:dsse", key, teamMaps, ""}},
		{"?kms-key=alias/two&kms-context=", [4]string{"aws:kms:dsse", "alias/two", "", ""}},
		{"?sse=AES256", [4]string{"AES256"}},
		{"?sse=bucket", [4]string{}},
	} {
		for i, query := range []string{step.query, ""} {
			clear(server.written)
			st, err := s3store.Open(t.Context(), bucket.URL("table")+query)
			require.NoError(t, err)
			_, tag, _ := st.Load(t.Context(), "current.json")
			require.NoError(t, st.Swap(t.Context(), "current.json", []byte(query), tag))
			require.NoError(t, st.Create(t.Context(), fmt.Sprint(i), bytes.NewReader(make([]byte, partBytes+1))))
			require.NoError(t, st.Delete(t.Context(), []string{fmt.Sprint(i)}))
			assert.Equal(t, map[[4]string]bool{step.want: true}, server.written, "%s, run %d", step.query, i)
		}
	}
}

func TestADeniedPartIsReportedAsDenied(t *testing.T) {
	bucket, proxy := testenv.FakeS3(t).Proxied(t)
	server := &awsEncryption{objects: map[string]http.Header{}, written: map[[4]string]bool{}}
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		server.serve(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			servers.Refuse(http.StatusForbidden, "AccessDenied", "kms:Decrypt").When(isPart)(w, r, forward)
		}))
	})
	st := storeIn(bucket)
	require.NoError(t, st.SetEncryption(s3store.Encryption{KeyID: "alias/one"}))
	err := st.Create(t.Context(), "new", bytes.NewReader(make([]byte, partBytes+1)))
	require.ErrorIs(t, err, fs.ErrPermission)
	require.ErrorContains(t, err, "kms:Decrypt")
}

func FuzzURL(f *testing.F) {
	testenv.FakeS3(f).Setenv(f)
	f.Add("s3://bucket/t?sse=aws:kms&kms-key=alias/a&kms-context=a=b,c=d&bucket-key=true")
	f.Fuzz(func(t *testing.T, url string) {
		st, err := s3store.Open(t.Context(), url)
		if err != nil {
			require.ErrorIs(t, err, reader.ErrInvalid)
		} else {
			require.NotContains(t, st.String(), "?")
		}
	})
}
