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
	rows, _ := numberedRows(600, strings.Repeat("x", 10_000))
	s.interruptUpload(t, "build", writeFile(t, "rows.csv", rows), "--to", url, "--key", "id")
}

func TestInterruptedOutputLeavesNothingOnS3(t *testing.T) {
	s := useBucket(t, testenv.S3(t))
	s.interruptUpload(t, "scan", largeTable(t), "--output", s.URL("rows.csv"))
}

func (s site) interruptUpload(t *testing.T, args ...string) {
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
	command := newProcess(t, args...).start(t)
	ended := make(chan result, 1)
	go func() { ended <- command.wait() }()
	select {
	case <-uploading:
	case r := <-ended:
		require.Fail(t, "the command sent no second part", r.stderr)
	}
	require.NotEqual(t, before, s.objects(t))
	require.NoError(t, command.Process.Signal(syscall.SIGINT))
	(<-ended).fails(t, 130, "interrupted")
	assert.Equal(t, before, s.objects(t))
}
