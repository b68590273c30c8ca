package s3store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/store"
)

const partBytes = 5 << 20

func isPart(r *http.Request) bool { return r.URL.Query().Has("partNumber") }

func isComplete(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func (r rig) requireStored(t *testing.T, name string, want []byte) {
	t.Helper()
	data, _, err := r.Load(t.Context(), name)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, data), name)
}

func (r rig) requireNoUploads(t *testing.T) {
	t.Helper()
	open, err := r.bucket.Client().ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &r.bucket.Name})
	require.NoError(t, err)
	require.Empty(t, open.Uploads)
}

func TestObjectsAtTheEdgesOfABuffer(t *testing.T) {
	r, data := newRig(t, testenv.S3(t)), tabletest.Noise(2*partBytes)
	for _, size := range []int{64<<10 - 1, 64 << 10, 64<<10 + 1, partBytes - 1, partBytes, partBytes + 1, 2 * partBytes} {
		require.NoError(t, r.Create(t.Context(), strconv.Itoa(size), bytes.NewReader(data[:size])))
		r.requireStored(t, strconv.Itoa(size), data[:size])
	}
}

func TestCreateOutlastsPassingFaults(t *testing.T) {
	for name, test := range map[string]struct {
		size  int
		fault servers.Fault
	}{
		"500":                    {10, servers.Refuse(http.StatusInternalServerError, "InternalError", "").Times(3)},
		"409":                    {10, servers.Refuse(http.StatusConflict, "ConditionalRequestConflict", "").Times(3)},
		"stall":                  {10, servers.Stall().Times(1)},
		"lost reply":             {10, servers.LoseReply().Times(1)},
		"throttled parts":        {partBytes + 1, slowDown.Times(3).When(isPart)},
		"lost reply to a part":   {partBytes + 1, servers.LoseReply().Times(2).When(isPart)},
		"lost reply to Complete": {partBytes + 1, servers.LoseReply().Times(1).When(isComplete)},
		"error inside a 200":     {partBytes + 1, servers.Refuse(http.StatusOK, "InternalError", "").Times(1).When(isComplete)},
	} {
		t.Run(name, func(t *testing.T) {
			r, data := newRig(t, testenv.S3(t)), tabletest.Noise(test.size)
			r.SetPatience(500*time.Millisecond, time.Minute)
			r.Inject(test.fault)
			require.NoError(t, r.Create(t.Context(), "new", bytes.NewReader(data)))
			r.requireStored(t, "new", data)
		})
	}
}

func TestAConflictAtAnUploadsEndStartsItAgain(t *testing.T) {
	r, data := newRig(t, testenv.S3(t)), tabletest.Noise(partBytes+10)
	var spoiled sync.Map
	conflictOnce := func() servers.Fault {
		conflict := servers.Refuse(http.StatusConflict, "ConditionalRequestConflict", "").Times(1)
		return servers.Fault(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
			_, again := spoiled.LoadOrStore(request.URL.Query().Get("uploadId"), true)
			assert.False(t, again, "an upload was completed twice")
			conflict(w, request, forward)
		}).When(isComplete)
	}
	r.Inject(conflictOnce())
	source := bytes.NewReader(data)
	_, err := source.Seek(3, io.SeekStart)
	require.NoError(t, err)
	require.NoError(t, r.Create(t.Context(), "new", source))
	r.requireStored(t, "new", data[3:])

	r.Inject(conflictOnce())
	require.ErrorContains(t, r.Create(t.Context(), "streamed", bytes.NewBuffer(data)), "run the write again")
	r.requireNoUploads(t)
}

func TestAConflictAtAStreamedFilesEndStartsTheLayerAgain(t *testing.T) {
	bucket, proxy := testenv.S3(t).Proxied(t)
	st, options := storeIn(bucket), tabletest.Appending()
	options.Memory = 0
	conflictOnce := func() {
		proxy.Inject(servers.Refuse(http.StatusConflict, "ConditionalRequestConflict", "").Times(1).When(isComplete))
	}
	rows := tabletest.Items(1, string(tabletest.Noise(partBytes+10)))
	for range 2 {
		conflictOnce()
		tabletest.Write(t, st, options, rows...)
	}
	conflictOnce()
	_, err := admin.Compact(t.Context(), st, &admin.CompactOptions{Full: true})
	require.NoError(t, err)
	require.NoError(t, admin.Verify(t.Context(), st, ""))
	assert.Len(t, tabletest.Objects(t, st, "data/"), 3*2, "a file and a range index for each write")
}

func TestAConflictAtTheEndOfAFileOfSortedInputSendsItAgain(t *testing.T) {
	bucket, proxy := testenv.S3(t).Proxied(t)
	st := storeIn(bucket)
	options := tabletest.ByID()
	options.Memory = 64 << 20
	proxy.Inject(servers.Refuse(http.StatusConflict, "ConditionalRequestConflict", "").Times(1).When(isComplete))
	rows := tabletest.Items(600, string(tabletest.Noise(20_000)))
	tabletest.Write(t, st, options, rows...)
	assert.Equal(t, rows, tabletest.ReadAll[tabletest.Item](t, st, ""))
	assert.Len(t, tabletest.Objects(t, st, "data/"), 3, "two files, each an eighth of the budget at most, and a range index")
}

func TestALostRefusalIsStillARefusal(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(servers.LoseReply().Times(1))
	require.ErrorIs(t, r.Create(t.Context(), "object", bytes.NewReader(r.data)), fs.ErrExist)
}

func TestAnUploadDoesNotReplaceWhatAppearedMeanwhile(t *testing.T) {
	r := newRig(t, testenv.MinIO(t))
	r.Inject(servers.Fault(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		if assert.NoError(t, storeIn(r.bucket).Create(t.Context(), "new", strings.NewReader("theirs"))) {
			forward.ServeHTTP(w, request)
		}
	}).When(isComplete))
	require.ErrorIs(t, r.Create(t.Context(), "new", bytes.NewReader(make([]byte, partBytes+1))), fs.ErrExist)
	r.requireStored(t, "new", []byte("theirs"))
	r.requireNoUploads(t)
}

func TestAFailedUploadLeavesNoParts(t *testing.T) {
	r, data := newRig(t, testenv.S3(t)), make([]byte, partBytes+1)
	broken := errors.New("the source failed")
	require.ErrorIs(t, r.Create(t.Context(), "new", io.MultiReader(bytes.NewReader(data), iotest.ErrReader(broken))), broken)

	denied := servers.Refuse(http.StatusForbidden, "AccessDenied", "")
	for _, match := range []func(*http.Request) bool{isPart, isComplete} {
		r.Inject(denied.When(match))
		require.ErrorIs(t, r.Create(t.Context(), "new", bytes.NewReader(data)), fs.ErrPermission)
	}
	r.requireNoUploads(t)
	assert.Equal(t, []string{"object"}, tabletest.Objects(t, r, ""))
}

// endless counts the zeros that it gives.
type endless struct{ atomic.Int64 }

func (e *endless) Read(p []byte) (int, error) {
	clear(p)
	e.Add(int64(len(p)))
	return len(p), nil
}

func TestAHeldUpUploadBuffersThreePartsAndCanBeCancelled(t *testing.T) {
	r, source := newRig(t, testenv.S3(t)), new(endless)
	r.Inject(servers.Stall().When(isPart))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- r.Create(ctx, "new", source) }()
	require.Eventually(t, func() bool { return source.Load() >= 3*partBytes }, time.Minute, time.Millisecond)
	time.Sleep(100 * time.Millisecond)
	assert.EqualValues(t, 3*partBytes, source.Load())
	cancel()
	require.ErrorIs(t, <-done, context.Canceled)
	r.requireNoUploads(t)
}

func TestWhatASwapsErrorPromises(t *testing.T) {
	denied := servers.Refuse(http.StatusForbidden, "AccessDenied", "")
	broken := servers.Refuse(http.StatusInternalServerError, "InternalError", "")
	conflict := servers.Refuse(http.StatusConflict, "ConditionalRequestConflict", "")
	busy := servers.Refuse(http.StatusTooManyRequests, "TooManyRequests", "")
	var puts atomic.Int64
	brokenThenDenied := func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if puts.Add(1) == 1 {
			broken(w, r, forward)
		} else {
			denied(w, r, forward)
		}
	}
	for name, test := range map[string]struct {
		fault                       servers.Fault
		landed, changed, notApplied bool
	}{
		"409 for a while":  {fault: conflict.Times(2), landed: true},
		"429 for a while":  {fault: busy.Times(2), landed: true},
		"a lost reply":     {fault: servers.LoseReply().Times(1), landed: true},
		"all replies lost": {fault: servers.LoseReply(), landed: true},
		"404":              {fault: servers.Refuse(http.StatusNotFound, "NoSuchKey", ""), changed: true},
		"no bucket":        {fault: servers.Refuse(http.StatusNotFound, "NoSuchBucket", ""), notApplied: true},
		"403":              {fault: denied, notApplied: true},
		"409 for good":     {fault: conflict, notApplied: true},
		"429 for good":     {fault: busy, notApplied: true},
		"500 for good":     {fault: broken},
		"500, then 403":    {fault: brokenThenDenied},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testenv.S3(t))
			_, tag, err := r.Load(t.Context(), "object")
			require.NoError(t, err)
			r.SetPatience(time.Minute, 0)
			r.Inject(test.fault.When(method(http.MethodPut)))
			err = r.Swap(t.Context(), "object", []byte("new"), tag)
			assert.Equal(t, test.landed, err == nil, err)
			assert.Equal(t, test.changed, errors.Is(err, store.ErrChanged), err)
			assert.Equal(t, test.notApplied, errors.Is(err, store.ErrNotApplied), err)
			if test.landed {
				r.requireStored(t, "object", []byte("new"))
			}
		})
	}
}

func TestAnObjectWithNoETagIsReadButNeverSwapped(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(withHeader("ETag", ""))
	_, tag, err := r.Load(t.Context(), "object")
	require.NoError(t, err)
	assert.Zero(t, r.Count(func() { err = r.Swap(t.Context(), "object", nil, tag) }))
	require.ErrorIs(t, err, store.ErrNotApplied)
	require.ErrorContains(t, err, "no ETag")
}

func TestACommitWhoseRepliesAreLostSucceedsAndDeletesNothing(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	for version := range int64(2) {
		var seen sync.Map
		r.Inject(servers.LoseReply().When(func(request *http.Request) bool {
			assert.False(t, request.URL.Query().Has("delete"))
			_, again := seen.LoadOrStore(request.Method+request.URL.Path, true)
			return request.Method == http.MethodPut && !again
		}))
		items := tabletest.Items(100, strconv.FormatInt(version, 10))
		assert.Equal(t, version+1, tabletest.Write(t, r, tabletest.ByID(), items...).Version)
		assert.Equal(t, items, tabletest.ReadAll[tabletest.Item](t, r, ""))
	}
	require.NoError(t, admin.Verify(t.Context(), r, "1"))
}

func TestACommitFindsItselfBehindAnother(t *testing.T) {
	r := newRig(t, testenv.S3(t))
	r.Inject(servers.Fault(func(_ http.ResponseWriter, request *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), request)
		_, err := tabletest.TryWrite(t.Context(), storeIn(r.bucket), tabletest.ByID(), tabletest.Items(9, "theirs")...)
		if assert.NoError(t, err) {
			panic(http.ErrAbortHandler)
		}
	}).Times(1).When(func(request *http.Request) bool {
		return request.Method == http.MethodPut && path.Base(request.URL.Path) == "current.json"
	}))
	ours := tabletest.Items(9, "ours")
	assert.EqualValues(t, 1, tabletest.Write(t, r, tabletest.ByID(), ours...).Version)
	assert.Equal(t, ours, tabletest.ReadAll[tabletest.Item](t, r, "1"))
	assert.Equal(t, tabletest.Items(9, "theirs"), tabletest.ReadAll[tabletest.Item](t, r, ""))
}
