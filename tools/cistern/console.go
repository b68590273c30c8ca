package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/cistern/cistern/tools/internal/files/output"
)

// console is a command's standard streams. Text that passes through its methods has its control characters
// escaped, since much of it comes from files and tables.
type console struct {
	stdin    io.Reader
	stdout   *checkedWriter
	stderr   io.Writer
	progress *progress
	secrets  secrets
}

func newConsole(stdin io.Reader, stdout, stderr io.Writer) *console {
	return &console{stdin: stdin, stdout: &checkedWriter{to: stdout}, stderr: stderr, progress: newProgress(stderr)}
}

// checkedWriter remembers its first failure, so that prints need no check each.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.to.Write(p)
	}
	return n, w.err
}

// terminalWidth returns the width of the terminal that w is, or 0 if it is none.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0
	}
	return cmp.Or(width, 80) // a terminal need not know its size
}

// printf writes a line of results.
func (c *console) printf(format string, args ...any) {
	fmt.Fprintln(c.stdout, output.Printable(fmt.Sprintf(format, args...)))
}

// notef writes a line to standard error, in place of any progress bar, and without the arguments' secrets.
func (c *console) notef(format string, args ...any) {
	c.progress.clear()
	fmt.Fprintln(c.stderr, output.Printable(c.secrets.hide(fmt.Sprintf(format, args...))))
}

// printJSON writes a value as one line of JSON.
func (c *console) printJSON(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // types are spelled with angle brackets
	if err := encoder.Encode(value); err != nil {
		return err
	}
	c.printf("%s", strings.TrimSuffix(line.String(), "\n"))
	return c.stdout.err
}
