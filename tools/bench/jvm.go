package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
)

// startJVM runs a class of the jvm module.
func startJVM(b *bench, class string, args ...string) (*coprocess, error) {
	classpath, err := os.ReadFile("jvm/target/classpath")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the JVM's side is %w: build it with `make bench-jvm`", errUnavailable)
	}
	if err != nil {
		return nil, err
	}
	options := []string{
		"-Xmx4g", "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED", "--add-opens=java.base/java.nio=ALL-UNNAMED",
		"-cp", "jvm/target/classes" + string(os.PathListSeparator) + string(classpath), "cistern.bench." + class,
	}
	java := exec.CommandContext(b.ctx, "java", append(options, args...)...)
	java.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	return startCoprocess(java)
}

// javaClient is a JVM that is sent each round's keys in a file, which is its first argument.
type javaClient struct {
	*coprocess
	keyFile string
}

func startJavaClient(b *bench, class, keyFile string, args ...string) (javaClient, error) {
	java, err := startJVM(b, class, append([]string{keyFile}, args...)...)
	return javaClient{java, keyFile}, err
}

// contender sends its name as the command.
func (c javaClient) contender(name string) contender {
	return contender{name: name, run: func() (uint64, error) { return c.call(name) }}
}

func (c javaClient) race(b *bench, w *work[int64], keys []int64, contenders ...contender) (result, error) {
	var sendErr error
	t := w.trial(uniform(keys), appendInt, contenders...)
	draw := t.draw
	t.draw = func(r *rand.Rand) {
		draw(r)
		writeErr := os.WriteFile(c.keyFile, bytes.Join(w.encoded, nil), 0o666)
		_, loadErr := c.call("load")
		sendErr = errors.Join(sendErr, writeErr, loadErr)
	}
	// The first race warms the JVM: its compiler, its heap, its pages of any mapping and its checks of blocks.
	if _, err := b.race(t); err != nil {
		return result{}, errors.Join(err, sendErr)
	}
	r, err := withoutAllocations(b.race(t))
	return r, errors.Join(err, sendErr)
}
