package cistern_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/reader/rediscache"
	"github.com/cistern/cistern/sdk/go/cistern"
)

func write(t *testing.T, url, text string) {
	st, err := cistern.Store(t.Context(), url)
	require.NoError(t, err)
	tabletest.Write(t, st, tabletest.ByID(), tabletest.Items(10, text)...)
}

func read(t *testing.T, url string, options *cistern.Options) string {
	table, err := cistern.Open(t.Context(), url, options)
	require.NoError(t, err)
	defer table.Close()
	item, _, err := tabletest.Bind[int64, tabletest.Item](t, table).Get(t.Context(), 4)
	require.NoError(t, err)
	return item.Text
}

func TestEverySpellingOfAPlaceIsOneTable(t *testing.T) {
	bucket := testenv.S3(t)
	bucket.Setenv(t)
	dir := filepath.Join(t.TempDir(), "a b%")
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}
	for _, urls := range [][2]string{{dir, file.String()}, {bucket.URL("a/b"), "S3A://" + bucket.Name + "/a/b/"}} {
		_, err := cistern.Open(t.Context(), urls[0], nil)
		require.ErrorIs(t, err, reader.ErrNoTable)
		write(t, urls[0], "first")
		write(t, urls[1], "second")
		assert.Equal(t, "second", read(t, urls[0], nil))
		assert.Equal(t, "first", read(t, urls[1], &cistern.Options{Reader: reader.Options{Version: "1"}}))
	}
}

func TestOpeningATableOnS3TakesThreeRequests(t *testing.T) {
	bucket, proxy := testenv.S3(t).Proxied(t)
	bucket.Setenv(t)
	t.Setenv("AWS_REGION", "")
	write(t, bucket.URL("t"), "text")
	assert.Equal(t, 3, proxy.Count(func() {
		table, err := cistern.Open(t.Context(), bucket.URL("t"), &cistern.Options{Reader: reader.Options{Poll: -1}})
		require.NoError(t, err)
		require.NoError(t, table.Close())
	}))
}

func TestWhatIsNoPlaceForATable(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o666))
	for url, message := range map[string]string{
		"":                             "is empty",
		file:                           "is a file",
		"gs://bucket/t":                "starts with gs://",
		"https://me:hunter2@host/t":    "can only be read",
		"file://relative/t":            "file:///ABSOLUTE/PATH",
		"file://me:hunter2@localhost/": "file:///ABSOLUTE/PATH",
		"file://":                      "file:///ABSOLUTE/PATH",
		"s3:/bucket/t":                 "starts with s3://",
	} {
		st, err := cistern.Store(t.Context(), url)
		require.ErrorIs(t, err, reader.ErrInvalid, url)
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.Nil(t, st)
		_, err = cistern.Open(t.Context(), url, nil)
		require.ErrorIs(t, err, reader.ErrInvalid, url)
	}
}

func TestReadOnlyReadersShareRedisAndOutliveIt(t *testing.T) {
	bucket, proxy := testenv.MinIO(t).Proxied(t)
	bucket.Setenv(t)
	write(t, bucket.URL("t"), "text")
	bucket.Restrict(t, "s3:GetObject").Setenv(t)
	redis := testenv.RedisServer(t, "")
	shared, err := rediscache.Open(redis.URL() + "?timeout=1m")
	require.NoError(t, err)
	defer shared.Close()
	requests := func() int {
		options := &cistern.Options{Reader: reader.Options{Shared: shared, Poll: -1}}
		return proxy.Count(func() { assert.Equal(t, "text", read(t, bucket.URL("t"), options)) })
	}

	cold := requests()
	assert.Greater(t, cold, 3)
	assert.Equal(t, 3, requests(), "only opening reads S3")
	redis.Stop()
	assert.Equal(t, cold, requests())
}
