package main

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

// site is the bucket that a test's commands use, behind a proxy.
type site struct {
	testenv.Bucket
	proxy *servers.Proxy
}

func useBucket(t *testing.T, direct testenv.Bucket) site {
	bucket, proxy := direct.Proxied(t)
	bucket.Setenv(t)
	t.Setenv(redisVariable, "")
	return site{bucket, proxy}
}

// build builds numbered rows to a prefix, and returns its URL and what a scan prints as CSV.
func (s site) build(t *testing.T, prefix string, rows int, payload string, flags ...string) (url, sorted string) {
	shuffled, sorted := numberedRows(rows, payload)
	succeed(t, append([]string{"build", writeFile(t, "rows.csv", shuffled), "--to", s.URL(prefix), "--key", "id"}, flags...)...)
	return s.URL(prefix), sorted
}

func isDataFile(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, ".cst") }

// dataRequests counts the requests for data files that work makes.
func (s site) dataRequests(work func()) int64 {
	var requests atomic.Int64
	s.proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isDataFile(r) {
			requests.Add(1)
		}
		forward.ServeHTTP(w, r)
	})
	defer s.proxy.Inject(nil)
	work()
	return requests.Load()
}

// distinctDataRequests is dataRequests without the repeats that a slow reply brings on a busy machine.
func (s site) distinctDataRequests(work func()) (requests int64) {
	var seen sync.Map
	s.proxy.Inject(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isDataFile(r) {
			seen.Store(r.URL.Path+r.Header.Get("Range"), true)
		}
		forward.ServeHTTP(w, r)
	})
	defer s.proxy.Inject(nil)
	work()
	for range seen.Range {
		requests++
	}
	return requests
}

// objects returns the ETag of everything in the bucket, and has an entry for each unfinished upload too.
func (s site) objects(t *testing.T) map[string]string {
	all := map[string]string{}
	listing, err := s.Client().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &s.Name})
	require.NoError(t, err)
	for _, object := range listing.Contents {
		all[*object.Key] = *object.ETag
	}
	uploads, err := s.Client().ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &s.Name})
	if err != nil {
		require.ErrorContains(t, err, "NoSuchUpload") // the fake's answer for a bucket that has had none
		return all
	}
	for _, upload := range uploads.Uploads {
		all[*upload.Key] = "unfinished"
	}
	return all
}

// patient keeps a busy machine from passing for a failing Redis.
func patient(redisURL string) string { return redisURL + "?timeout=1m" }
