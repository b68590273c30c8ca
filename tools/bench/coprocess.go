package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
)

// coprocess is a contender in another language, which answers each line with one.
type coprocess struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	log     bytes.Buffer
}

func startCoprocess(process *exec.Cmd) (_ *coprocess, err error) {
	c := &coprocess{process: process}
	process.Stderr = &c.log
	if c.in, err = process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.out = bufio.NewScanner(out)
	return c, process.Start()
}

func (c *coprocess) ask(command string) (string, error) {
	if _, err := fmt.Fprintln(c.in, command); err != nil || !c.out.Scan() {
		return "", fmt.Errorf("%s did not answer %.80q", c.process.Args[0], command)
	}
	return c.out.Text(), nil
}

// call asks for a number, such as a digest.
func (c *coprocess) call(command string) (uint64, error) {
	answer, err := c.ask(command)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(answer, 10, 64)
}

// Close ends the process, and reports its log if it failed.
func (c *coprocess) Close() error {
	if err := errors.Join(c.in.Close(), c.process.Wait()); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.process.Args[0], err, &c.log)
	}
	return nil
}
