package testenv

import (
	"context"
	"crypto/rand"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv/servers"
)

// Bucket is a bucket on loopback that one test has to itself.
type Bucket struct {
	servers.Access
	Name string
	fake bool
}

// sharedMinIO serves every test of a package, and ends with the process.
var sharedMinIO = sync.OnceValues(func() (*servers.MinIO, error) { return servers.StartMinIO(context.Background()) })

// S3 returns an empty bucket on MinIO or, if that is not installed, on a fake.
func S3(t testing.TB) Bucket {
	t.Helper()
	if mustFake(t, "minio") {
		return FakeS3(t)
	}
	return MinIO(t)
}

// MinIO is S3 for a test that a fake cannot serve.
func MinIO(t testing.TB) Bucket {
	t.Helper()
	Need(t, "minio")
	server, err := sharedMinIO()
	require.NoError(t, err)
	return newBucket(t, server.Access, false)
}

// FakeS3 returns an empty bucket on an in-process server, which checks no credentials.
func FakeS3(t testing.TB) Bucket {
	t.Helper()
	server := httptest.NewServer(gofakes3.New(s3mem.New()).Server())
	t.Cleanup(server.Close)
	return newBucket(t, servers.NewAccess(server.Listener.Addr().String()), true)
}

func newBucket(t testing.TB, access servers.Access, fake bool) Bucket {
	t.Helper()
	b := Bucket{access, "test-" + strings.ToLower(rand.Text()[:12]), fake}
	require.NoError(t, b.CreateBucket(t.Context(), b.Name))
	return b
}

// URL returns the s3:// URL of a prefix. Opening it takes Setenv, or Env for a subprocess.
func (b Bucket) URL(prefix string) string { return "s3://" + b.Name + "/" + prefix }

// Setenv puts Env in this process's environment until the test ends.
func (b Bucket) Setenv(t testing.TB) {
	for _, setting := range b.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Restrict returns the bucket with a credential that allows only some actions, such as "s3:GetObject".
func (b Bucket) Restrict(t testing.TB, actions ...string) Bucket {
	t.Helper()
	if b.fake {
		Skip(t, "minio on PATH: the fake has no permissions")
	}
	var err error
	b.Access, err = b.Access.Restrict(t.Context(), b.Name, actions...)
	require.NoError(t, err)
	return b
}

// Proxied returns the bucket behind a proxy that counts requests and injects faults.
func (b Bucket) Proxied(t testing.TB) (Bucket, *servers.Proxy) {
	proxy := servers.StartProxy(b.Addr)
	t.Cleanup(proxy.Stop)
	b.Access = b.Via(proxy.Addr)
	return b, proxy
}
