package servers_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

const parentVariable = "CISTERN_TEST_RUN_REDIS"

// TestMain lets the test binary act as a process that starts a server and never stops it.
func TestMain(m *testing.M) {
	if os.Getenv(parentVariable) == "" {
		os.Exit(m.Run())
	}
	redis, err := servers.StartRedis(context.Background(), "")
	if err != nil {
		panic(err)
	}
	fmt.Println(redis.Addr)
	time.Sleep(time.Minute)
}

func TestAKilledProcessLeavesNoServerOrDirectory(t *testing.T) {
	testenv.Need(t, "sh", "redis-server")
	binary, err := os.Executable()
	require.NoError(t, err)
	temporary := t.TempDir()
	parent := exec.CommandContext(t.Context(), binary)
	parent.Env = append(os.Environ(), parentVariable+"=1", "TMPDIR="+temporary)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	addr, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	conn, err := net.Dial("tcp", strings.TrimSpace(addr))
	require.NoError(t, err)
	defer conn.Close()

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = conn.Read(make([]byte, 1))
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.Eventually(t, func() bool {
		left, err := os.ReadDir(temporary)
		return err == nil && len(left) == 0
	}, time.Minute, 10*time.Millisecond)
}

func TestARestrictedCredentialDoesOnlyWhatItMay(t *testing.T) {
	bucket := testenv.MinIO(t)
	put := func(b testenv.Bucket) error {
		_, err := b.Client().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &b.Name, Key: new("a")})
		return err
	}
	list := func(b testenv.Bucket) error {
		_, err := b.Client().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &b.Name})
		return err
	}
	require.NoError(t, put(bucket))
	getter, lister := bucket.Restrict(t, "s3:GetObject"), bucket.Restrict(t, "s3:GetObject", "s3:ListBucket")
	_, err := getter.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &bucket.Name, Key: new("a")})
	require.NoError(t, err)
	require.NoError(t, list(lister))
	for _, err := range []error{list(getter), put(getter), put(lister)} {
		require.ErrorContains(t, err, "AccessDenied")
	}
}

func TestALinkDelaysAndCapsButChangesNothing(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.Copy(conn, conn)
		}
	}()
	link, err := servers.StartLink(echo.Addr().String(), 30*time.Millisecond, 10e6)
	require.NoError(t, err)
	defer link.Stop()
	conn, err := net.Dial("tcp", link.Addr)
	require.NoError(t, err)
	defer conn.Close()

	for size, least := range map[int]time.Duration{1: 30 * time.Millisecond, 2e6: 220 * time.Millisecond} {
		sent, received := make([]byte, size), make([]byte, size)
		_, _ = rand.Read(sent)
		start := time.Now()
		go func() { _, _ = conn.Write(sent) }()
		_, err := io.ReadFull(conn, received)
		require.NoError(t, err)
		assert.GreaterOrEqual(t, time.Since(start), least)
		assert.Equal(t, sent, received)
	}
}
