package s3store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store/s3store"
)

func load(t *testing.T, url string) error {
	st, err := s3store.Open(t.Context(), url)
	if err == nil {
		_, _, err = st.Load(t.Context(), "current.json")
	}
	return err
}

// useProfile takes the keys out of the environment, and gives it a profile instead.
func useProfile(t *testing.T, settings string) {
	file := filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(file, []byte("[profile test]\n"+settings), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_PROFILE", "test")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
}

func TestOpenReadsAProfileAndUsesPathStyle(t *testing.T) {
	bucket, proxy := testenv.S3(t).Proxied(t)
	bucket.Setenv(t)
	t.Setenv("AWS_ENDPOINT_URL_S3", strings.Replace(bucket.Endpoint(), "127.0.0.1", "localhost", 1))
	useProfile(t, fmt.Sprintf("aws_access_key_id=%s\naws_secret_access_key=%s\n", bucket.KeyID, bucket.SecretKey))
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		assert.Equal(t, "/"+bucket.Name+"/a b%20/current.json", r.URL.Path)
		forward.ServeHTTP(w, r)
	})
	require.ErrorIs(t, load(t, "s3a://"+bucket.Name+"/a b%20/"), fs.ErrNotExist)
}

func TestOpenRefusesBadSettingsWithoutRepeatingSecrets(t *testing.T) {
	bucket := testenv.FakeS3(t)
	bucket.Setenv(t)
	longContext := "s3://bucket/t?kms-context=a=" + strings.Repeat("b", 1024)
	for url, message := range map[string]string{
		"gs://bucket/t":                                  "starts with s3://",
		"s3://":                                          "s3://BUCKET/PREFIX",
		"s3://bucket/a//b":                               "not a plain path",
		"s3://key:hunter2@bucket/t":                      "no user name or password",
		"s3://key:hunter2/x@bucket/t":                    "no user name or password",
		"s3://bucket/t?Signature=hunter2":                "query takes only",
		"s3://bucket/t?":                                 "query takes only",
		"s3://bucket/t?sse=AES256&sse=AES256":            "once each",
		"s3://bucket/t#hunter2":                          "no #",
		"s3://bucket/t?sse=hunter2":                      "AES256, aws:kms",
		"s3://bucket/t?kms-key=":                         "no value",
		"s3://bucket/t?kms-key=hunter2%0A":               "no spaces",
		"s3://bucket/t?sse=AES256&kms-key=hunter2":       "takes no KMS key",
		"s3://bucket/t?kms-context=hunter2":              "NAME=VALUE",
		longContext:                                      "past the limit",
		"s3://bucket/t?bucket-key=hunter2":               "true or false",
		"s3://bucket/t?sse=aws:kms:dsse&bucket-key=true": "no bucket keys",
	} {
		_, err := s3store.Open(t.Context(), url)
		require.ErrorIs(t, err, reader.ErrInvalid, url)
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "hunter2")
	}

	t.Setenv("AWS_ENDPOINT_URL_S3", "http://key:hunter2@"+bucket.Addr)
	err := load(t, bucket.URL("t"))
	require.ErrorContains(t, err, "endpoint has a user name or password")
	assert.NotContains(t, err.Error(), "hunter2")

	t.Setenv("AWS_PROFILE", "absent")
	require.ErrorContains(t, load(t, bucket.URL("t")), "absent")
}

func TestTheBucketsRegionIsFoundUnlessAnotherWasSet(t *testing.T) {
	bucket, proxy := testenv.FakeS3(t).Proxied(t)
	bucket.Setenv(t)
	proxy.Inject(servers.Fault(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
		servers.Refuse(http.StatusMovedPermanently, "PermanentRedirect", "")(w, r, forward)
	}).When(func(r *http.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/") }))
	require.ErrorContains(t, load(t, bucket.URL("t")), "the bucket is in region eu-west-2, not us-east-1")

	t.Setenv("AWS_REGION", "")
	st, err := s3store.Open(t.Context(), bucket.URL("t"))
	require.NoError(t, err)
	for _, requests := range []int{2, 1} {
		assert.Equal(t, requests, proxy.Count(func() { _, _, err = st.Load(t.Context(), "a") }))
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestRefusalsNameTheirCauseAndNeverMeanAbsent(t *testing.T) {
	bucket := testenv.MinIO(t)
	missing, wrongKey, wrongSecret := bucket, bucket, bucket
	missing.Name, wrongKey.KeyID, wrongSecret.SecretKey = "no-such-bucket", "another-key", "another-secret"
	for _, test := range []struct {
		bucket  testenv.Bucket
		message string
	}{
		{missing, "the bucket does not exist"},
		{wrongKey, "the credentials are wrong"},
		{wrongSecret, "the credentials are wrong"},
		{bucket.Restrict(t, "s3:GetBucketLocation"), "access is denied"},
	} {
		st := storeIn(test.bucket)
		_, _, loadErr := st.Load(t.Context(), "a")
		_, listErr := tabletest.Collect(st.List(t.Context(), "a"))
		for _, err := range []error{
			loadErr, listErr, st.ReadAt(t.Context(), "a", make([]byte, 1), 0), st.Delete(t.Context(), []string{"a"}),
			st.Create(t.Context(), "a", strings.NewReader("")), st.Swap(t.Context(), "a", nil, ""),
		} {
			require.ErrorContains(t, err, test.bucket.URL("table/a"))
			require.ErrorContains(t, err, test.message)
			require.NotErrorIs(t, err, fs.ErrNotExist)
		}
	}
}

// S3 answers so for a missing key, unless the caller may list the bucket.
func TestADeniedGetMentionsListBucket(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(servers.Refuse(http.StatusForbidden, "AccessDenied", "Access Denied"))
	_, err := reader.Open(t.Context(), r, nil)
	require.ErrorIs(t, err, fs.ErrPermission)
	require.NotErrorIs(t, err, reader.ErrNoTable)
	require.ErrorContains(t, err, "the object is missing and s3:ListBucket is not allowed")
}

func TestNoErrorOrLogShowsACredential(t *testing.T) {
	bucket, proxy := testenv.FakeS3(t).Proxied(t)
	bucket.SessionToken = "the/session+token"
	signatures := make(chan string, 1)
	proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		_, signature, _ := strings.Cut(r.Header.Get("Authorization"), "Signature=")
		signatures <- signature
		servers.Refuse(http.StatusForbidden, "SignatureDoesNotMatch", fmt.Sprint("echo ", r.Header, bucket.SecretKey))(w, r, forward)
	})
	var logged bytes.Buffer
	st := s3store.New(bucket.Client(func(o *s3.Options) {
		o.Logger, o.ClientLogMode = logging.NewStandardLogger(&logged), aws.LogRequest|aws.LogResponseWithBody
	}), bucket.Name, "")
	_, _, err := st.Load(t.Context(), "a")
	require.ErrorContains(t, err, "echo")
	secrets := []string{bucket.KeyID, bucket.SecretKey, bucket.SessionToken, <-signatures}
	for ; err != nil; err = errors.Unwrap(err) {
		for _, secret := range secrets {
			assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), secret)
		}
	}
	assert.Empty(t, logged.String())
}

func TestMissingCredentialsAreExplained(t *testing.T) {
	testenv.Need(t, "sh")
	bucket := testenv.FakeS3(t)
	bucket.Setenv(t)
	for _, profile := range []string{"", "credential_process=echo SecretAccessKey hunter2"} {
		useProfile(t, profile)
		err := load(t, bucket.URL("t"))
		require.ErrorContains(t, err, "found no AWS credentials")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestARenewalThatFailsWithinARequestShowsNoCredential(t *testing.T) {
	testenv.Need(t, "sh")
	bucket, script := testenv.FakeS3(t), filepath.Join(t.TempDir(), "credentials.sh")
	bucket.Setenv(t)
	require.NoError(t, os.WriteFile(script, []byte(`
		[ -e "$0.ran" ] && echo Warning
		: > "$0.ran"
		echo '{"Version": 1, "AccessKeyId": "the-key", "SecretAccessKey": "hunter2-'$$'.", "Expiration": "2000-01-01T00:00:00Z"}'
	`), 0o600))
	useProfile(t, "credential_process=sh "+script)
	st, err := s3store.Open(t.Context(), bucket.URL("t"))
	require.NoError(t, err)
	st.SetPatience(time.Minute, 0)
	_, _, err = st.Load(t.Context(), "current.json")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
	assert.ErrorContains(t, err, "could not renew the AWS credentials")
}
