// Package spark runs the examples' PySpark jobs on this machine, with Cistern's jar.
//
// It works from the repository's root, after `make jar pyspark`, and finds PySpark in $CISTERN_PYSPARK.
package spark

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Job is a Python file that starts with SparkSession.builder.getOrCreate().
type Job struct {
	Script   string
	Args     []string
	Jars     []string          // beside Cistern's
	Settings map[string]string // over the defaults, which suit small data; the session's zone is UTC
}

// Run runs a job to its end, and returns what it printed.
func Run(ctx context.Context, job Job) (string, error) {
	p, err := Start(ctx, job)
	if err != nil {
		return "", err
	}
	return p.finish()
}

// Process is a running job, for one goroutine. Spark takes seconds to start, so a job with several steps can take them
// as lines of its input.
type Process struct {
	ctx     context.Context
	script  string
	scratch string
	python  *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	log     strings.Builder
	finish  func() (string, error) // wait, once
}

// Start starts a job, which is killed when ctx ends. Call Close.
func Start(ctx context.Context, job Job) (_ *Process, err error) {
	scratch, err := os.MkdirTemp("", "cistern-spark-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(scratch))
		}
	}()
	env, err := environment(job, scratch)
	if err != nil {
		return nil, err
	}

	// Python starts the JVM, which ends when Python does. Under spark-submit, a killed JVM would leave Python behind.
	python := exec.CommandContext(ctx, "python3", append([]string{"-u", job.Script}, job.Args...)...)
	p := &Process{ctx: ctx, script: job.Script, scratch: scratch, python: python}
	python.Env = append(os.Environ(), env...)
	python.Stderr = &p.log // the JVM shares it, so Wait waits for both
	python.WaitDelay = time.Minute
	if p.in, err = python.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := python.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	if err := python.Start(); err != nil {
		return nil, err
	}
	p.finish = sync.OnceValues(p.wait)
	return p, nil
}

// Ask sends the job a line, and returns the next that it prints.
func (p *Process) Ask(line string) (string, error) {
	if _, err := fmt.Fprintln(p.in, line); err != nil {
		return "", p.endedEarly()
	}
	return p.ReadLine()
}

// ReadLine returns the next line that the job prints. If the job ends first, the error says why.
func (p *Process) ReadLine() (string, error) {
	line, err := p.out.ReadString('\n')
	if err != nil {
		return "", p.endedEarly()
	}
	return strings.TrimRight(line, "\r\n"), nil
}

// Close ends the job's input, waits for it and its JVM to end, and says why if it failed. It may be called again.
func (p *Process) Close() error {
	_, err := p.finish()
	return err
}

func (p *Process) endedEarly() error {
	return cmp.Or(p.Close(), fmt.Errorf("%s ended without an answer", p.script))
}

func (p *Process) wait() (string, error) {
	_ = p.in.Close() // the job's exit status tells more
	printed, readErr := io.ReadAll(p.out)
	err := cmp.Or(p.python.Wait(), readErr)
	if err != nil && p.ctx.Err() != nil {
		err = fmt.Errorf("%s: %w", p.script, context.Cause(p.ctx))
	} else if err != nil {
		err = fmt.Errorf("%s: %w\n%s", p.script, err, cause(p.log.String(), p.script))
	}
	return string(printed), errors.Join(err, os.RemoveAll(p.scratch))
}

// cause is the end of a log, without the indented frames of Java's stacks and of Python's, but for the script's own.
func cause(log, script string) string {
	const lines, width = 30, 500
	var kept []string
	for line := range strings.Lines(log) {
		if !unicode.IsSpace(rune(line[0])) || strings.Contains(line, script) {
			kept = append(kept, fmt.Sprintf("  %.*s", width, strings.TrimRight(line, "\r\n")))
		}
	}
	return strings.Join(kept[max(0, len(kept)-lines):], "\n")
}
