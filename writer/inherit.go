package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/internal/build"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
)

// inheritForAppend fills in the options that an append leaves unset, from the table.
func (w *Writer[R]) inheritForAppend(ctx context.Context, table catalog.Base) error {
	if err := w.bindTo(table.Schema); err != nil {
		return err
	}
	oldest, err := table.OldestLayer(ctx, w.store)
	if err != nil {
		return err
	}
	w.options.inheritLayout(oldest)
	return nil
}

// inheritForRebuild fills in the options that a rebuild leaves unset, from the table.
func (w *Writer[R]) inheritForRebuild(ctx context.Context, table catalog.Base) error {
	o := &w.options
	o.inheritKey(table.Schema)
	if err := w.bind(); err != nil {
		return err
	}
	oldest, err := table.OldestLayer(ctx, w.store)
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrUnsupported) {
		return nil // a rebuild is how such a table is repaired
	}
	if err != nil {
		return err
	}
	if err := key.CheckPartitioner(oldest.Partitioner, w.schema.PartitionKey); err != nil && o.Partitioner == 0 {
		return fmt.Errorf("the table's partitioner does not suit the new key, so give another: %w", err)
	}
	// If the table has the default block size, let it grow to the default for the new number of columns.
	if oldest.BlockSize == build.DefaultBlockSize(table.Schema) {
		oldest.BlockSize = max(oldest.BlockSize, build.DefaultBlockSize(w.schema))
	}
	o.inheritLayout(oldest)
	return nil
}

// inheritKey fills in the table's key and, if the key is the table's, its partition key.
func (o *Options) inheritKey(table *format.Schema) {
	if len(o.Key) == 0 {
		o.Key = format.Names(table.Key)
	}
	if len(o.PartitionKey) == 0 && slices.EqualFunc(o.Key, format.Names(table.Key), strings.EqualFold) {
		o.PartitionKey = o.Key[:len(table.PartitionKey)]
	}
}

func (o *Options) inheritLayout(layer schema.Layer) {
	o.Partitioner = cmp.Or(o.Partitioner, layer.Partitioner)
	o.Compression = cmp.Or(o.Compression, layer.Compression)
	o.BlockSize = cmp.Or(o.BlockSize, build.BlockSizeLike(layer))
}
