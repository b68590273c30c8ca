// Package ordered does work on every core, and finishes it in the order that it was sent.
package ordered

import (
	"cmp"
	"runtime"
	"slices"
)

// A Job is used by one goroutine at a time.
type Job interface {
	// Work runs beside that of other jobs. The job keeps any failure for Finish.
	Work()
	// Finish runs after that of the job before, unless an earlier one has failed.
	Finish() error
}

// Pipeline is for one goroutine. Each job has a goroutine of its own, so none is left once Wait returns.
type Pipeline[J Job] struct {
	// MostBytes bounds the jobs that are under way, unless there is only one.
	MostBytes int
	// MostKeptBytes is the size of the largest job that Spare returns.
	MostKeptBytes int

	underWay []*running[J] // oldest first
	bytes    int
	spare    []J
	err      error
}

type running[J Job] struct {
	job   J
	bytes int
	done  chan struct{}
	err   error // this job's or an earlier one's; read it after done
}

// Send starts a job that holds about that many bytes, once there is room for it. It returns the failure of the earliest
// job that is known to have failed, and then starts nothing.
func (p *Pipeline[J]) Send(job J, bytes int) error {
	// One more than the cores can finish while the others work.
	for len(p.underWay) > runtime.GOMAXPROCS(0) || len(p.underWay) > 0 && p.bytes+bytes > p.MostBytes {
		p.retireOldest()
	}
	if p.Poll() != nil {
		return p.err
	}
	var previous *running[J]
	if len(p.underWay) > 0 {
		previous = p.underWay[len(p.underWay)-1]
	}
	r := &running[J]{job: job, bytes: bytes, done: make(chan struct{})}
	p.underWay = append(p.underWay, r)
	p.bytes += bytes
	go r.run(previous)
	return nil
}

func (r *running[J]) run(previous *running[J]) {
	defer close(r.done)
	r.job.Work()
	if previous != nil {
		<-previous.done
		r.err = previous.err
	}
	if r.err == nil {
		r.err = r.job.Finish()
	}
}

// SendLast is Send and then Wait. It does the job on the caller's goroutine, so a short task starts none.
func (p *Pipeline[J]) SendLast(job J) error {
	job.Work()
	if p.Wait() == nil {
		p.err = job.Finish()
	}
	return p.err
}

// Wait returns when every job has finished or been dropped.
func (p *Pipeline[J]) Wait() error {
	for len(p.underWay) > 0 {
		p.retireOldest()
	}
	return p.err
}

// Poll returns the earliest failure that is known, without waiting.
func (p *Pipeline[J]) Poll() error {
	for len(p.underWay) > 0 {
		select {
		case <-p.underWay[0].done:
			p.retireOldest()
		default:
			return p.err
		}
	}
	return p.err
}

func (p *Pipeline[J]) retireOldest() {
	r := p.underWay[0]
	<-r.done
	p.underWay = slices.Delete(p.underWay, 0, 1)
	p.bytes -= r.bytes
	p.err = cmp.Or(p.err, r.err)
	if r.bytes <= p.MostKeptBytes {
		p.spare = append(p.spare, r.job)
	}
}

// Spare returns a job that has ended, as it was left, so that its memory can be used again.
func (p *Pipeline[J]) Spare() (job J, ok bool) {
	if len(p.spare) == 0 {
		return job, false
	}
	last := len(p.spare) - 1
	job = p.spare[last]
	p.spare = slices.Delete(p.spare, last, last+1)
	return job, true
}
