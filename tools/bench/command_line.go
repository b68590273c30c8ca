package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// commandLine returns the absolute path of a program called cistern: a link to the one that the run names, or one that it builds once.
func (b *bench) commandLine() (string, error) {
	path, err := filepath.Abs(filepath.Join(b.dir, "cistern"))
	if err != nil {
		return "", err
	}
	if _, err := os.Lstat(path); err == nil {
		return path, nil
	}
	if b.program != "" {
		named, err := filepath.Abs(b.program)
		if err != nil {
			return "", err
		}
		return path, os.Symlink(named, path)
	}
	output, err := exec.CommandContext(b.ctx, "go", "build", "-C", "../cistern", "-o", path).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build the command line, from tools/bench: %w: %s", err, output)
	}
	return path, nil
}

// cistern runs the command line in a directory, or in this process's if that is "".
func (b *bench) cistern(dir string, args ...string) error {
	program, err := b.commandLine()
	if err != nil {
		return err
	}
	return command{program: program}.run(b.ctx, dir, args...)
}

// command is a build of the command line, and what it has in its environment besides this process's.
type command struct {
	name, program string
	env           []string
}

func (c command) run(ctx context.Context, dir string, args ...string) error {
	process := exec.CommandContext(ctx, c.program, args...)
	process.Dir = dir
	process.Env = append(process.Environ(), c.env...)
	_, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, exit.Stderr)
	}
	return err
}
