package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/internal/catalog"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	sdk "github.com/cistern/cistern/sdk/go/cistern"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

// compactSummary is what compact prints as JSON.
type compactSummary struct {
	schema.Commit
	Layers       int   `json:"layers,omitempty"`
	LayersBefore int   `json:"layers_before,omitempty"`
	BytesBefore  int64 `json:"bytes_before,omitempty"`
}

func newCompact(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge the layers that appends and deletes have added",
		Long: `Merge the newest layers into one, which makes reads faster and changes no rows. An old layer that is
over three times the size of all those above it is left alone, unless --full is given.

It is safe beside appends, deletes and readers. The old files stay until 'cistern gc'.`,
		Example: `  cistern compact roads
  cistern compact s3://maps/trips --full --memory 1GiB --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: completeTable,
	}
	options := admin.CompactOptions{OnProgress: func(done, total int64) { c.progress.rows("merging", done, total) }}
	cmd.Flags().BoolVar(&options.Full, "full", false, "merge every layer, and so drop all replaced and deleted rows")
	cmd.Flags().Func("memory", "merge within `SIZE`; the sort of a hashed layer spills the rest (default 256MiB)", sizeInto(&options.Memory))
	addTempDirFlag(cmd, &options.TempDir)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return compact(cmd.Context(), c, args[0], options, *asJSON)
	}
	return cmd
}

func compact(ctx context.Context, c *console, name string, options admin.CompactOptions, asJSON bool) error {
	st, err := sdk.Store(ctx, name)
	if err == nil {
		err = iox.CheckTempDir("--temp-dir", options.TempDir)
	}
	if err != nil {
		return err
	}
	commit, err := commitIn(ctx, name, st, func(ctx context.Context, st store.Store) (schema.Commit, error) {
		defer c.progress.clear()
		return admin.Compact(ctx, st, &options)
	})
	if errors.Is(err, writer.ErrConflict) {
		return &failure{error: err, code: exitRefused, advice: []string{"No rows were lost. Run it again to merge the layers that there are now."}}
	}
	if err != nil {
		return err
	}
	s := compactSummary{Commit: commit}
	if err := s.countLayers(ctx, st); err != nil { // not fatal: the commit has landed
		c.notef("note: cannot count the layers: %v", err)
	}
	return c.reportOutcome(commit, s, asJSON, s.sentence(name))
}

// countLayers compares the commit with its parent, since appends may have landed during the merge.
func (s *compactSummary) countLayers(ctx context.Context, st store.Store) error {
	after, err := catalog.Resolve(ctx, st, s.Name())
	before := after
	if err == nil && !s.Unchanged {
		before, err = after.Ancestor(ctx, st, s.Version-1)
	}
	if err == nil {
		s.Layers = len(after.Layers)
		s.LayersBefore = len(before.Layers)
		s.BytesBefore = before.Commit().Bytes
	}
	return err
}

func (s *compactSummary) sentence(name string) string {
	switch {
	case s.Unchanged && s.Layers > 1:
		return fmt.Sprintf("Nothing to merge in %s: each of its %d layers is far larger than those above it. --full merges them all.", name, s.Layers)
	case s.Unchanged:
		return fmt.Sprintf("Nothing to merge in %s.", name)
	case s.Layers == 0:
		return fmt.Sprintf("Compacted %s as version %d: %s.", name, s.Version, contents(s.Commit))
	default:
		return fmt.Sprintf("Compacted %s as version %d: from %s and %s to %s and %s.", name, s.Version,
			count(s.LayersBefore, "layer"), size(s.BytesBefore), count(s.Layers, "layer"), size(s.Bytes))
	}
}
