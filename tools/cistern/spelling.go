package main

import (
	"github.com/spf13/cobra"

	"github.com/cistern/cistern/tools/internal/files/input"
	"github.com/cistern/cistern/tools/internal/files/text"
)

func addSpellingFlags(cmd *cobra.Command, in *input.Options) {
	flags := cmd.Flags()
	flags.StringVar(&in.DateOrder, "date-order", "", "read dates such as 01/02/03 in `ORDER`: dmy, mdy or ymd")
	flags.StringVar(&in.DecimalMark, "decimal-mark", "", "read numbers with the decimal `MARK` . or ,")
	flags.BoolVar(&in.DropNanos, "drop-nanos", false, "round timestamps down to the microsecond")
	completeChoices(cmd, "date-order", "dmy", "mdy", "ymd")
	completeChoices(cmd, "decimal-mark", ".", ",")
}

// addKeySpelling lets a verb take keys in the date and number formats that build accepts. The result is filled in
// before the verb runs.
func addKeySpelling(cmd *cobra.Command) *text.Spelling {
	in := &input.Options{}
	spelling := &text.Spelling{}
	addSpellingFlags(cmd, in)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		*spelling, err = in.Spelling()
		return err
	}
	return spelling
}
