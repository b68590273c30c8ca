package main

import "github.com/spf13/cobra"

func newRelease(c *console) *cobra.Command {
	return setsHold(c, false, "not held", &cobra.Command{
		Use:   "release TABLE",
		Short: "End a hold",
		Long: `Let writes commit again. Those that the hold left staged are ready for 'cistern publish', and their
retention starts now.`,
		Example: `  cistern release roads
  cistern versions roads --staged`,
	})
}
