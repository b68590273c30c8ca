//go:build unix

package main

import (
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

func TestInterruptedBuildLeavesNothingOnS3(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	url, _ := s.build(t, "t", 10, "old")
	before := s.objects(t)
	uploading := make(chan struct{})
	announce := sync.OnceFunc(func() { close(uploading) })
	s.proxy.Inject(servers.Stall().When(func(r *http.Request) bool {
		second := r.URL.Query().Get("partNumber") == "2"
		if second {
			announce()
		}
		return second
	}))
	rows, _ := numberedRows(600, strings.Repeat("x", 10_000))
	build := newProcess(t, "build", writeFile(t, "rows.csv", rows), "--to", url, "--key", "id").start(t)
	ended := make(chan result, 1)
	go func() { ended <- build.wait() }()
	select {
	case <-uploading:
	case r := <-ended:
		require.Fail(t, "the build sent no second part", r.stderr)
	}
	require.NotEqual(t, before, s.objects(t))
	require.NoError(t, build.Process.Signal(syscall.SIGINT))
	(<-ended).fails(t, 130, "interrupted")
	assert.Equal(t, before, s.objects(t))
}
