package build

import (
	"context"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
)

// WriteSorted is Write for rows that come in key order, each key once, and go to range partitions or a single one.
// It holds a few chunks at a time, and chooses the bounds as it goes. It may call source more than once.
func WriteSorted(ctx context.Context, st store.Store, config Config, source Source) (*format.RangeIndex, error) {
	config.Stream = true
	config.Keep = KeepNone
	config.Partitions = 1
	if config.Partitioner == schema.Range {
		config.Partitions = 0
	}
	return retryIfUploadSpoiled(func() (*format.RangeIndex, error) {
		b := New(st, config)
		b.sorted = true
		b.stream = b.newStream(ctx)
		return b.writeFrom(ctx, source)
	})
}
