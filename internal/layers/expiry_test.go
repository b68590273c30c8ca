package layers_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/layers"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/store"
)

// overtaken runs meanwhile before the first read of a layer. From then on, Load fails with what that returned.
type overtaken struct {
	store.Store
	meanwhile func() error
	once      sync.Once
	loadErr   error
}

func (o *overtaken) ReadAt(ctx context.Context, name string, p []byte, off int64) error {
	if strings.HasPrefix(name, format.DataPrefix) {
		o.once.Do(func() { o.loadErr = o.meanwhile() })
	}
	return o.Store.ReadAt(ctx, name, p, off)
}

func (o *overtaken) Load(ctx context.Context, name string) ([]byte, string, error) {
	if o.loadErr != nil {
		return nil, "", o.loadErr
	}
	return o.Store.Load(ctx, name)
}

func TestACompactionWhoseRunIsCollectedFindsNoDamage(t *testing.T) {
	outage := errors.New("the store is down")
	for loadErr, want := range map[error]error{nil: catalog.ErrLayersReplaced, outage: outage} {
		dir := tabletest.Dir(t)
		tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(2, "a")...)
		tabletest.Write(t, dir, tabletest.Appending(), tabletest.Items(2, "b")...)
		st := &overtaken{Store: dir, meanwhile: func() error {
			_, rebuildErr := tabletest.TryWrite(t.Context(), dir, tabletest.ByID(), tabletest.Items(2, "c")...)
			_, gcErr := admin.GC(t.Context(), dir, &admin.GCOptions{Retain: new(time.Duration(0))})
			assert.NoError(t, errors.Join(rebuildErr, gcErr))
			return loadErr
		}}
		_, err := layers.Work{Store: st}.Compact(t.Context(), layers.Full)
		require.ErrorIs(t, err, want)
	}
}
