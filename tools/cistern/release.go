package main

import "github.com/spf13/cobra"

func newRelease(c *console) *cobra.Command {
	return setsHold(c, false, "not held", &cobra.Command{
		Use:   "release TABLE",
		Short: "End a hold",
		Long: `Let builds commit again. Those that the hold refused are not published by this: publish the one that
you want before the next 'cistern gc', which may let it expire.`,
		Example: `  cistern release roads
  cistern versions roads --staged`,
	})
}
