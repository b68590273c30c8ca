// Cistern builds tables from files, and reads and inspects them. The manual is docs/cli.md.
package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	signal.Ignore(syscall.SIGPIPE) // a write then fails instead, and the verb can clean up
	os.Exit(run(context.Background(), os.Args[1:], newConsole(os.Stdin, os.Stdout, os.Stderr)))
}

// run carries out one command line and returns its exit code.
func run(ctx context.Context, args []string, c *console) int {
	if isCompletion(args) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, completionTimeout)
		defer cancel()
	}
	c.secrets = secretsIn(args)
	root := newRoot(c)
	root.SetArgs(args)
	// Any failure before a verb starts is a usage error.
	started := false
	for _, verb := range root.Commands() {
		work := verb.RunE
		verb.RunE = func(cmd *cobra.Command, args []string) error {
			started = true
			return work(cmd, args)
		}
	}
	cmd, err := root.ExecuteContextC(c.notingWaits(ctx))
	if err != nil && !started && c.stdout.err == nil {
		err = usageFailure(cmd, err)
	}
	return c.report(cmp.Or(err, c.stdout.err))
}

func newRoot(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "cistern",
		Short: "Build tables from files and read them by key",
		Long: `Cistern keeps a table as immutable sorted files, and reads rows by key.

A TABLE is a directory or s3://BUCKET/PREFIX. S3 is set up as for the AWS tools, by AWS_PROFILE,
AWS_REGION, AWS_ENDPOINT_URL and the like. Writes keep a table's encryption; to set it, add
?kms-key=ARN or ?sse=AES256 to its URL. get, scan, explain, info and group also read from a
server, at http(s)://HOST/tables/NAME, with any token in CISTERN_READ_TOKEN.

Exit codes: 0 done; 1 key not found or verification failed; 2 usage or bad input;
3 store failure or damaged table; 4 commit conflict or refusal; 5 commit outcome unknown.`,
		Example: `  cistern demo
  cistern build links.csv --to roads --key link_id
  cistern get roads 42
  cistern get s3://maps/roads 42 --redis redis://localhost:6379
  cistern scan roads --where 'lanes>=4' --output wide.parquet
  cistern serve roads=s3://maps/roads`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, known := debug.ReadBuildInfo(); known {
		root.Version = build.Main.Version
	}
	root.SetOut(redactingWriter{c.stdout, c.secrets})
	root.SetErr(redactingWriter{c.stderr, c.secrets})
	root.AddCommand(newBuild(c), newDelete(c), newCompact(c), newGet(c), newScan(c), newExplain(c), newInfo(c), newVersions(c), newGroup(c),
		newVerify(c), newWarm(c), newDiff(c), newPublish(c), newRollback(c), newHold(c), newRelease(c), newForget(c), newGC(c), newServe(c), newDemo(c))
	for _, verb := range root.Commands() {
		verb.Flags().SortFlags = false
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	// With nothing to run, cobra would answer an unknown shell with help and success.
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return root
}
