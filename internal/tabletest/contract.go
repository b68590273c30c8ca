package tabletest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/store"
)

// StoreContract tests what store.Store promises. newStore returns an empty store.
func StoreContract(t *testing.T, newStore func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"absent objects":  checkAbsent,
		"ranged reads":    checkRanges,
		"create":          checkCreate,
		"large objects":   checkLarge,
		"names":           checkNames,
		"swap":            checkSwap,
		"racing swaps":    checkRacingSwaps,
		"list and delete": checkListAndDelete,
		"cancellation":    checkCancellation,
	} {
		t.Run(name, func(t *testing.T) { test(t, newStore(t)) })
	}
}

func load(t *testing.T, st store.Store, name string) (text, tag string) {
	data, tag, err := st.Load(t.Context(), name)
	require.NoError(t, err)
	return string(data), tag
}

func checkAbsent(t *testing.T, st store.Store) {
	_, _, err := st.Load(t.Context(), "a/b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.ErrorIs(t, st.ReadAt(t.Context(), "a/b", make([]byte, 1), 0), fs.ErrNotExist)
	require.ErrorIs(t, st.ReadAt(t.Context(), "a/b", nil, 0), fs.ErrNotExist)
	require.NoError(t, st.Delete(t.Context(), []string{"a/b"}))
	require.NoError(t, st.Delete(t.Context(), nil))
	assert.Empty(t, Objects(t, st, ""))
}

func checkRanges(t *testing.T, st store.Store) {
	for _, size := range []int{11, 2 << 20, 4<<20 + 1} {
		name := strconv.Itoa(size)
		data := bytes.Repeat([]byte("0123456"), size/7+1)[:size]
		require.NoError(t, st.Create(t.Context(), name, iotest.HalfReader(bytes.NewReader(data))))
		piece := make([]byte, 5)
		for _, offset := range []int{0, size / 2, size - 5} {
			require.NoError(t, st.ReadAt(t.Context(), name, piece, int64(offset)))
			assert.Equal(t, data[offset:offset+5], piece)
		}
		for _, offset := range []int{size - 4, size, size + 1} {
			require.ErrorIs(t, st.ReadAt(t.Context(), name, piece, int64(offset)), io.ErrUnexpectedEOF)
		}
		require.ErrorIs(t, st.ReadAt(t.Context(), name, make([]byte, size+1), 0), io.ErrUnexpectedEOF)
		require.NoError(t, st.ReadAt(t.Context(), name, nil, 0))
		require.Error(t, st.ReadAt(t.Context(), name, piece, -1))
	}
}

func checkCreate(t *testing.T, st store.Store) {
	require.NoError(t, st.Create(t.Context(), "a/b", strings.NewReader("first")))
	for _, again := range []string{"first", "second"} {
		require.ErrorIs(t, st.Create(t.Context(), "a/b", strings.NewReader(again)), fs.ErrExist)
	}
	text, _ := load(t, st, "a/b")
	assert.Equal(t, "first", text)

	require.NoError(t, st.Create(t.Context(), "empty", strings.NewReader("")))
	require.ErrorIs(t, st.ReadAt(t.Context(), "empty", make([]byte, 1), 0), io.ErrUnexpectedEOF)
	for _, cause := range []error{errors.New("the source failed"), io.ErrUnexpectedEOF} {
		require.ErrorIs(t, st.Create(t.Context(), "c/d", io.MultiReader(strings.NewReader("some"), iotest.ErrReader(cause))), cause)
	}
	assert.Equal(t, []string{"a/b", "empty"}, Objects(t, st, ""))
}

// Noise returns bytes that repeat nowhere.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// checkLarge is for stores that upload in parts.
func checkLarge(t *testing.T, st store.Store) {
	data := Noise(11 << 20)
	require.NoError(t, st.Create(t.Context(), "large", iotest.DataErrReader(bytes.NewReader(data))))
	require.ErrorIs(t, st.Create(t.Context(), "large", bytes.NewReader(data[1:])), fs.ErrExist)
	read := make([]byte, len(data))
	require.NoError(t, st.ReadAt(t.Context(), "large", read, 0))
	assert.True(t, bytes.Equal(data, read))

	cut := io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))
	require.ErrorIs(t, st.Create(t.Context(), "cut", cut), io.ErrUnexpectedEOF)
	assert.Equal(t, []string{"large"}, Objects(t, st, ""))
}

func checkNames(t *testing.T, st store.Store) {
	for _, name := range []string{"", ".", "../a", "a/../b", "/a", "a/", "a//b", "a\x00"} {
		_, _, loadErr := st.Load(t.Context(), name)
		for _, err := range []error{
			loadErr, st.ReadAt(t.Context(), name, make([]byte, 1), 0), st.Delete(t.Context(), []string{name}),
			st.Create(t.Context(), name, strings.NewReader("x")), st.Swap(t.Context(), name, nil, ""),
		} {
			require.Error(t, err, "%q", name)
			require.NotErrorIs(t, err, fs.ErrNotExist, "%q", name)
		}
	}
	const odd = "a b/c+d%20=é&.x"
	require.NoError(t, st.Create(t.Context(), odd, strings.NewReader("x")))
	assert.Equal(t, []string{odd}, Objects(t, st, ""))
	require.NoError(t, st.Delete(t.Context(), []string{odd}))
	assert.Empty(t, Objects(t, st, ""))
}

func checkSwap(t *testing.T, st store.Store) {
	swap := func(text, tag string) error { return st.Swap(t.Context(), "current.json", []byte(text), tag) }
	require.NoError(t, swap("the first", ""))
	_, first := load(t, st, "current.json")
	require.ErrorIs(t, swap("created again", ""), store.ErrChanged)
	require.NoError(t, swap("second", first))
	require.ErrorIs(t, swap("stale", first), store.ErrChanged)
	text, second := load(t, st, "current.json")
	assert.Equal(t, "second", text)

	require.NoError(t, st.Delete(t.Context(), []string{"current.json"}))
	err := swap("gone", second)
	require.ErrorIs(t, err, store.ErrChanged)
	require.NotErrorIs(t, err, store.ErrNotApplied, "a commit would give up, where it should look at the winner")
	assert.Empty(t, Objects(t, st, "current.json"))
}

// Increment adds 1, n times, to the number in current.json. A swap that is not exclusive loses some.
func Increment(ctx context.Context, st store.Store, n int) error {
	for n > 0 {
		data, tag, err := st.Load(ctx, "current.json")
		if errors.Is(err, fs.ErrNotExist) {
			data = []byte("0")
		} else if err != nil {
			return err
		}
		count, err := strconv.Atoi(string(data))
		if err != nil {
			return err
		}
		if err = st.Swap(ctx, "current.json", []byte(strconv.Itoa(count+1)), tag); err == nil {
			n--
		} else if !errors.Is(err, store.ErrChanged) {
			return err
		}
	}
	return nil
}

func checkRacingSwaps(t *testing.T, st store.Store) {
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() { assert.NoError(t, Increment(t.Context(), st, 10)) })
	}
	group.Wait()
	text, _ := load(t, st, "current.json")
	assert.Equal(t, "50", text)
}

func checkListAndDelete(t *testing.T, st store.Store) {
	names := []string{"data/1/a", "data/1/b", "data/12/c", "database", "other/d"}
	for _, name := range names {
		require.NoError(t, st.Create(t.Context(), name, strings.NewReader(name)))
	}
	for prefix, want := range map[string][]string{
		"": names, "data": names[:4], "data/": names[:3], "data/1": names[:3], "data/1/": names[:2], "data/1/b": names[1:2], "none/": nil,
	} {
		assert.Equal(t, want, Objects(t, st, prefix), prefix)
	}
	for name, err := range st.List(t.Context(), "") {
		require.NoError(t, err)
		assert.Contains(t, names, name)
		break // a store that went on would panic
	}
	require.NoError(t, st.Delete(t.Context(), []string{"data/1/a", "absent", "other/d"}))
	assert.Equal(t, names[1:4], Objects(t, st, ""))
}

func checkCancellation(t *testing.T, st store.Store) {
	require.NoError(t, st.Create(t.Context(), "data/a", strings.NewReader("a")))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, loadErr := st.Load(ctx, "data/a")
	_, listErr := Collect(st.List(ctx, ""))
	for _, err := range []error{
		loadErr, listErr, st.ReadAt(ctx, "data/a", make([]byte, 1), 0), st.Delete(ctx, []string{"data/a"}),
		st.Create(ctx, "data/b", strings.NewReader("b")), st.Swap(ctx, "current.json", []byte("c"), ""),
	} {
		require.ErrorIs(t, err, context.Canceled)
	}
	assert.Equal(t, []string{"data/a"}, Objects(t, st, "data/"))
	assert.Empty(t, Objects(t, st, "current.json"))
}
