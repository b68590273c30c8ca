// Command runner checks readers and writers of Cistern tables, in any language, through their drivers.
// It links no implementation of the format. ../README.md has the protocol.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/cistern/cistern/conformance/runner/internal/driver"
)

const usage = `Usage: runner [flags] DRIVER...

Each DRIVER is a command, as one argument. Its words are split at spaces outside double quotes.
The exit status is 0 if some cases ran and all of those passed, 1 if not, and 2 if the suite could not run.

`

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

type options struct {
	filter       *regexp.Regexp
	timeout      time.Duration
	keep, record string
}

func run(args []string, stdout, stderr io.Writer) (status int) {
	o := options{filter: regexp.MustCompile("")}
	flags := flag.NewFlagSet("runner", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Func("run", "run only the cases whose WRITER/CASE matches this `regexp`", func(pattern string) (err error) {
		o.filter, err = regexp.Compile(pattern)
		return err
	})
	flags.DurationVar(&o.timeout, "timeout", time.Minute, "how long to wait for a reply")
	flags.StringVar(&o.keep, "keep", "", "leave every table in this new `directory`, to look at")
	flags.StringVar(&o.record, "record", "", "do not test, but have the one driver write the golden tables in this new `directory`")
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	if err := flags.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			return 0
		}
		return 2
	}
	if flags.NArg() == 0 || o.record != "" && flags.NArg() > 1 {
		flags.Usage()
		return 2
	}
	report, err := o.run(flags.Args(), stdout)
	if err != nil {
		fmt.Fprintln(stderr, "runner:", err)
		return 2
	}
	if !report.print() {
		return 1
	}
	return 0
}

func (o options) run(commands []string, stdout io.Writer) (_ *report, err error) {
	s := suite{filter: o.filter, report: newReport(stdout), dir: o.keep}
	if o.keep != "" {
		err = os.Mkdir(s.dir, 0o755)
	} else if s.dir, err = os.MkdirTemp("", "cistern-conformance-"); err == nil {
		defer os.RemoveAll(s.dir)
	}
	if err != nil {
		return nil, err
	}
	if s.dir, err = filepath.Abs(s.dir); err != nil {
		return nil, err
	}
	for _, command := range commands {
		d, err := driver.Start(command, o.timeout)
		if err != nil {
			return nil, err
		}
		defer d.Close()
		if slices.ContainsFunc(s.drivers, func(other *driver.Driver) bool { return other.Name == d.Name }) {
			d.Name = fmt.Sprintf("%s#%d", d.Name, len(s.drivers)+1)
		}
		s.drivers = append(s.drivers, d)
	}
	if o.record != "" {
		return s.report, s.record(o.record)
	}
	return s.report, s.run()
}
