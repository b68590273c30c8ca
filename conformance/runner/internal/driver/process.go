package driver

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"
)

const maxLineBytes = 64 << 20

type process struct {
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
	stderr tail
}

func launch(args []string) (*process, error) {
	if len(args) == 0 {
		return nil, errors.New("the command is empty")
	}
	p := &process{cmd: exec.Command(args[0], args[1:]...)}
	// its children may keep the pipe open
	p.cmd.Stderr = &p.stderr
	p.cmd.WaitDelay = time.Second
	input, inputErr := p.cmd.StdinPipe()
	output, outputErr := p.cmd.StdoutPipe()
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.input = input
	p.output = bufio.NewScanner(output)
	p.output.Buffer(nil, maxLineBytes)
	p.output.Split(splitLines())
	return p, nil
}

// splitLines is bufio.ScanLines, but does not search a long line again from its start as each piece arrives.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (p *process) exchange(request Request) (reply Reply, err error) {
	if err := json.NewEncoder(p.input).Encode(request); err != nil {
		return reply, fmt.Errorf("the driver took no request: %w", err)
	}
	if !p.output.Scan() {
		return reply, fmt.Errorf("the driver gave no reply: %w", cmp.Or(p.output.Err(), io.EOF))
	}
	if err := json.Unmarshal(p.output.Bytes(), &reply); err != nil {
		return reply, fmt.Errorf("the driver printed %.200q, which is no reply: %w", p.output.Bytes(), err)
	}
	if reply.ID != request.ID {
		return reply, fmt.Errorf("the driver printed %.200q, which lacks the id %d", p.output.Bytes(), request.ID)
	}
	return reply, nil
}

// stop gives the process some time to exit, and says how it ended.
func (p *process) stop(grace time.Duration) string {
	_ = p.input.Close() // it may have gone already
	defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // ProcessState says the same
	if len(p.stderr) == 0 {
		return p.cmd.ProcessState.String()
	}
	return fmt.Sprintf("%s; its standard error ended with:\n%s", p.cmd.ProcessState, p.stderr)
}

// tail keeps the last bytes written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const kept = 2 << 10
	all := slices.Concat(*t, data)
	*t = all[max(0, len(all)-kept):]
	return len(data), nil
}
