package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
)

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func addTempDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "temp-dir", "", "put temporary files in `DIR` (default the system's)")
	completeFlag(cmd, "temp-dir", completeFolders)
}

// addChoice adds a flag for an enumeration, in which names[i] is the value first+i. The names replace %s in usage.
func addChoice[T ~uint8](cmd *cobra.Command, target *T, first T, flag, usage string, names ...string) {
	usage = fmt.Sprintf(usage, strings.Join(names, ", "))
	cmd.Flags().Func(flag, usage, func(s string) error {
		at := slices.Index(names, strings.ToLower(s))
		if at < 0 {
			return fmt.Errorf("it must be one of %s", strings.Join(names, ", "))
		}
		*target = first + T(at)
		return nil
	})
	completeChoices(cmd, flag, names...)
}

func sizeInto[N int | int64](target *N) func(string) error {
	return func(s string) error {
		bytes, err := humanize.ParseBytes(s)
		if err != nil || bytes == 0 || bytes > math.MaxInt {
			return errors.New("write a size such as 4096, 64KiB, 256MiB or 2GB")
		}
		*target = N(bytes)
		return nil
	}
}

func addForceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "commit a rebuild that changes the key or a type, reuses an edition, or loses a column, its values or over half the rows")
}
