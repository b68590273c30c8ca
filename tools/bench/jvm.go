package main

import (
	"errors"
	"fmt"
	"io/fs"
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
