package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/selection"
)

// selectFlags choose rows by key range and condition, alike for scan and delete.
type selectFlags struct {
	*rangeFlags
	where []string
}

func addSelectFlags(cmd *cobra.Command, action string) *selectFlags {
	f := &selectFlags{rangeFlags: addRangeFlags(cmd)}
	cmd.Flags().StringArrayVar(&f.where, "where", nil, action+" the rows that meet `COND`; repeat it to require more")
	completeFlag(cmd, "where", completeCondition)
	return f
}

func (f *selectFlags) conditions(t *table) (where []reader.Cond, err error) {
	where = make([]reader.Cond, len(f.where))
	for i, condition := range f.where {
		if where[i], err = selection.ParseCondition(condition, t.info.Columns, *f.spelling); err != nil {
			return nil, fmt.Errorf("--where %q: %w", condition, err)
		}
	}
	return where, nil
}
