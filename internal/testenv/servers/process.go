// Package servers runs MinIO and Redis on loopback for tests and benchmarks, with proxies that slow or break them.
package servers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const (
	loopback     = "127.0.0.1"
	readyTimeout = time.Minute
	// janitorScript waits for its input to close, which happens however this process ends.
	janitorScript = `trap '' INT TERM HUP QUIT; read -r _; kill -9 "$1"; rm -rf "$2"`
)

var errExited = errors.New("it exited")

// process is a server with a temporary directory. Wherever there is a shell, neither outlives this process.
type process struct {
	pid    int
	kill   func() error
	exited chan struct{}
	output []byte // set before exited is closed
}

// launch runs a program in a new directory, and returns once ready succeeds.
func launch(ctx context.Context, cmd *exec.Cmd, ready func(ctx context.Context, pid int) error) (*process, error) {
	p, err := spawn(cmd)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, func(ctx context.Context) error {
		select {
		case <-p.exited:
			return errExited
		default:
			return ready(ctx, p.pid)
		}
	})
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("starting %s: %w\n%s", cmd.Path, err, p.output)
	}
	return p, nil
}

func spawn(cmd *exec.Cmd) (*process, error) {
	dir, err := os.MkdirTemp("", "cistern-server-")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err == nil {
		defer log.Close()
		cmd.Dir = dir
		cmd.Stdout = log
		cmd.Stderr = log
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	p := &process{pid: cmd.Process.Pid, kill: cmd.Process.Kill, exited: make(chan struct{})}
	dismiss := startJanitor(p.pid, dir)
	go func() {
		defer close(p.exited)
		defer os.RemoveAll(dir)
		_ = cmd.Wait() // it normally ends by being killed
		dismiss()
		p.output, _ = os.ReadFile(log.Name())
	}()
	return p, nil
}

// startJanitor starts a shell that cleans up if this process ends first. Dismiss it once the pid may be reused.
func startJanitor(pid int, dir string) (dismiss func()) {
	janitor := exec.Command("sh", "-c", janitorScript, "janitor", strconv.Itoa(pid), dir)
	if _, err := janitor.StdinPipe(); err != nil || janitor.Start() != nil {
		return func() {}
	}
	return func() {
		_ = janitor.Process.Kill()
		_ = janitor.Wait()
	}
}

func (p *process) stop() {
	_ = p.kill() // it may have exited
	<-p.exited
}

func (p *process) signal(name string) error {
	return exec.Command("sh", "-c", fmt.Sprintf("kill -%s %d", name, p.pid)).Run()
}

// poll calls check until it succeeds or reports errExited.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		err := check(ctx)
		if err == nil || errors.Is(err, errExited) || ctx.Err() != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// onFreePorts calls start with n unused ports, and with others if the server exits: one may have been taken meanwhile.
func onFreePorts(n int, start func(ports []string) error) (err error) {
	for range 3 {
		var ports []string
		if ports, err = freePorts(n); err == nil {
			err = start(ports)
		}
		if !errors.Is(err, errExited) {
			break
		}
	}
	return err
}

func freePorts(n int) (ports []string, _ error) {
	for range n {
		listener, err := listen()
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func listen() (net.Listener, error) { return net.Listen("tcp", loopback+":0") }
