// Package driver runs a driver, and exchanges the messages of the protocol with it. Nothing that a driver does can stop
// the runner: one that breaks the protocol is killed, and started again for the next request.
package driver

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cistern/cistern/conformance/runner/internal/model"
)

const (
	protocol     = 1
	startTimeout = time.Minute
	// maxHangs bounds the time that a driver which hangs on everything can waste.
	maxHangs = 3
)

// Request is any request. A read has only Op of its Step.
type Request struct {
	ID    int    `json:"id"`
	Table string `json:"table,omitempty"`
	model.Step
	Version string      `json:"version,omitempty"`
	Keys    []model.Row `json:"keys,omitzero"`
	model.Query
}

// Reply is any reply.
type Reply struct {
	ID      int    `json:"id"`
	Error   string `json:"error"`
	Message string `json:"message"`

	Protocol  int      `json:"protocol"`
	Name      string   `json:"name"`
	Supports  []string `json:"supports"`
	OnlyReads []string `json:"onlyReads"`

	model.Schema
	Version  int64             `json:"version"`
	Metadata map[string]string `json:"metadata"`
	WriteID  string            `json:"writeId"`
	Rows     []any             `json:"rows"`
}

// Driver is a driver's command, and its process while there is one. It is for one goroutine.
type Driver struct {
	// Name is what the driver calls itself.
	Name string

	args      []string
	supports  []string
	onlyReads []string
	timeout   time.Duration
	running   *process
	requests  int
	hangs     int
}

// Start runs a command, whose words are split at spaces outside double quotes, and greets it.
func Start(command string, timeout time.Duration) (*Driver, error) {
	words := csv.NewReader(strings.NewReader(strings.TrimSpace(command)))
	words.Comma = ' '
	args, err := words.Read()
	if err != nil {
		return nil, fmt.Errorf("driver %q: not a command: %w", command, err)
	}
	d := &Driver{args: slices.DeleteFunc(args, func(word string) bool { return word == "" }), timeout: timeout}
	if err := d.start(); err != nil {
		return nil, fmt.Errorf("driver %q: %w", command, err)
	}
	return d, nil
}

func (d *Driver) start() (err error) {
	if d.running, err = launch(d.args); err != nil {
		return err
	}
	hello, err := d.send(Request{Step: model.Step{Op: "hello"}}, max(d.timeout, startTimeout))
	if err != nil {
		return err
	}
	if hello.Protocol != protocol || hello.Name == "" {
		d.Close()
		return fmt.Errorf("hello must give a name and protocol %d, but gave %q and %d", protocol, hello.Name, hello.Protocol)
	}
	d.Name = cmp.Or(d.Name, hello.Name)
	d.supports = hello.Supports
	d.onlyReads = hello.OnlyReads
	return nil
}

// Lacks returns those of the features that the driver did not declare.
func (d *Driver) Lacks(features ...string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(f string) bool { return slices.Contains(d.supports, f) })
}

// LacksToWrite also returns those that the driver only reads.
func (d *Driver) LacksToWrite(features ...string) []string {
	return slices.DeleteFunc(slices.Clone(features), func(f string) bool {
		return slices.Contains(d.supports, f) && !slices.Contains(d.onlyReads, f)
	})
}

// Call sends a request. An error is a breach of the protocol: what the implementation refuses is in the reply.
func (d *Driver) Call(request Request) (Reply, error) {
	if d.hangs >= maxHangs {
		return Reply{}, fmt.Errorf("not asked: the driver has hung %d times", d.hangs)
	}
	if d.running == nil {
		if err := d.start(); err != nil {
			return Reply{}, fmt.Errorf("starting the driver again: %w", err)
		}
	}
	return d.send(request, d.timeout)
}

func (d *Driver) send(request Request, timeout time.Duration) (Reply, error) {
	d.requests++
	request.ID = d.requests
	type outcome struct {
		reply Reply
		err   error
	}
	p := d.running
	done := make(chan outcome, 1)
	go func() {
		reply, err := p.exchange(request)
		done <- outcome{reply, err}
	}()
	var result outcome
	select {
	case result = <-done:
	case <-time.After(timeout):
		d.hangs++
		result.err = fmt.Errorf("no reply in %s", timeout)
	}
	if result.err != nil {
		d.running = nil
		return Reply{}, fmt.Errorf("%w (%s)", result.err, p.stop(time.Second))
	}
	return result.reply, nil
}

// Close ends the driver's input, and kills it if it does not then exit.
func (d *Driver) Close() {
	if d.running != nil {
		d.running.stop(d.timeout)
		d.running = nil
	}
}
