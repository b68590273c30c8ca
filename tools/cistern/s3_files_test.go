package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

func TestOutputToS3BuildsTheSameTable(t *testing.T) {
	s := useBucket(t, testenv.MinIO(t))
	dir := tripsTable(t)
	for _, name := range []string{"a b+c.csv", "t.jsonl", "t.parquet", "t.arrow"} {
		succeed(t, "get", dir, "9", "2026-01-26 08:30:00", "--output", s.URL(name)+"?kms-key="+servers.KMSKey)
		succeed(t, "scan", dir, "--output", s.URL(name))
		assert.Equal(t, succeed(t, "scan", dir), succeed(t, "scan", buildTable(t, s.URL(name), "--key", "bus,at")), name)
		head, err := s.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &s.Name, Key: &name})
		require.NoError(t, err)
		assert.Contains(t, aws.ToString(head.SSEKMSKeyId), servers.KMSKey, "the replacement keeps the encryption")
	}
	succeed(t, "scan", dir, "--output", s.URL("folder/t.csv")+"?kms-key="+servers.KMSKey)
	buildTable(t, s.URL("folder"), "--key", "bus,at") // a listing's ETag must do for an encrypted object too

	s.Restrict(t, "s3:PutObject").Setenv(t)
	succeed(t, "scan", dir, "--output", s.URL("t.jsonl"))
	cistern(t, "build", s.URL("t.jsonl"), "--to", t.TempDir(), "--key", "bus").fails(t, exitStore, s.URL("t.jsonl"), "denied", "s3:GetObject")
}

// largeTable's rows take two parts of an upload. Its last has a shape that is not valid.
func largeTable(t *testing.T) string {
	rows, _ := numberedRows(1200, strings.Repeat("x", 10_000))
	rows = strings.Replace(strings.ReplaceAll(rows, "\n", ",POINT (1 2)\n"), "POINT (1 2)", "geometry", 1)
	return buildTable(t, writeFile(t, "rows.csv", rows+"5000,x,nowhere\n"), "--key", "id")
}

func TestAFailedOutputLeavesS3AsItWas(t *testing.T) {
	s := useBucket(t, testenv.MinIO(t))
	dir := largeTable(t)
	url := s.URL("out.geojson")
	succeed(t, "scan", dir, "--limit", "1", "--output", url)
	before := s.objects(t)

	cistern(t, "scan", dir, "--output", url).fails(t, exitUsage, "geometry")
	for _, parameter := range []string{"uploads", "partNumber", "uploadId"} {
		s.proxy.Inject(servers.Refuse(http.StatusBadRequest, "Broken", "broken").When(func(r *http.Request) bool {
			return r.URL.Query().Has(parameter) && r.Method != http.MethodDelete
		}))
		cistern(t, "scan", dir, "--format", "csv", "--output", url).fails(t, exitStore, "write "+url, "Broken")
	}
	s.proxy.Inject(nil)
	assert.Equal(t, before, s.objects(t))
}

func TestOutputsThatAreRefused(t *testing.T) {
	s := useBucket(t, testenv.MinIO(t))
	url, _ := s.build(t, "t", 3, "a")
	dir := tripsTable(t)
	objects, files := s.objects(t), tree(t, dir)
	refusals := map[string]string{
		url: "is a folder", url + "/": "is a folder", "s3://" + s.Name: "is a folder", "gs://b/a.csv": "not of S3",
	}
	for key := range objects {
		refusals[s.URL(key)] = "a table's own files"
		refusals["s3://"+s.Name+"//"+key] = "a table's own files"
	}
	for path, content := range files {
		if content != "" {
			refusals[path] = "a table's own files"
		}
	}
	for name, want := range refusals {
		cistern(t, "scan", url, "--format", "csv", "--output", name).fails(t, exitUsage, want)
	}
	for path, content := range files {
		if content != "" {
			t.Chdir(filepath.Dir(path))
			cistern(t, "scan", url, "--format", "csv", "--output", filepath.Base(path)).fails(t, exitUsage, "a table's own files")
		}
	}
	assert.Equal(t, objects, s.objects(t))
	assert.Equal(t, files, tree(t, dir))
	for _, name := range []string{url + "/rows.csv", s.URL("current.json"), filepath.Join(dir, "rows.csv"), writeFile(t, "current.json", "")} {
		succeed(t, "scan", url, "--output", name)
	}

	for _, secret := range []string{"s3://me:hunter2@" + s.Name + "/a.csv", s.URL("a.csv") + "?token=hunter2"} {
		for _, args := range [][]string{{"scan", dir, "--output", secret}, {"build", secret, "--to", dir}} {
			r := cistern(t, args...)
			r.fails(t, exitUsage, "an S3 URL")
			assert.NotContains(t, r.stderr, "hunter2")
		}
	}
}
