package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
)

// jvm is a running class of the jvm module, which answers each line with a digest.
type jvm struct {
	process *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	log     bytes.Buffer
}

func startJVM(b *bench, class string, args ...string) (*jvm, error) {
	classpath, err := os.ReadFile("jvm/target/classpath")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the JVM's side is %w: build it with `make bench-jvm`", errUnavailable)
	} else if err != nil {
		return nil, err
	}
	options := []string{
		"-Xmx4g", "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED",
		"-cp", "jvm/target/classes" + string(os.PathListSeparator) + string(classpath), "cistern.bench." + class,
	}
	j := &jvm{process: exec.CommandContext(b.ctx, "java", append(options, args...)...)}
	j.process.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	j.process.Stderr = &j.log
	if j.in, err = j.process.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := j.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	j.out = bufio.NewScanner(out)
	return j, j.process.Start()
}

func (j *jvm) call(command string) (uint64, error) {
	if _, err := fmt.Fprintln(j.in, command); err != nil || !j.out.Scan() {
		return 0, fmt.Errorf("the JVM did not answer %q", command)
	}
	return strconv.ParseUint(j.out.Text(), 10, 64)
}

// Close ends the process, and reports its log if it failed.
func (j *jvm) Close() error {
	if err := errors.Join(j.in.Close(), j.process.Wait()); err != nil {
		return fmt.Errorf("java: %w\n%s", err, &j.log)
	}
	return nil
}
