package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

// progressDelay is how long work goes on before a bar is shown.
const progressDelay = 500 * time.Millisecond

// progress shows one bar at a time, on a terminal only, and leaves nothing behind. It is safe for concurrent use.
type progress struct {
	terminal io.Writer // nil if there is none

	mu    sync.Mutex
	due   time.Time // when the first bar may appear
	phase *phase
}

// phase is one stretch of work. It has no bar until the delay is over.
type phase struct {
	name        string
	format      func(int64) string
	began       time.Time
	done, total int64

	display *mpb.Progress
	bar     *mpb.Bar
}

func newProgress(stderr io.Writer) *progress {
	if terminalWidth(stderr) == 0 {
		return &progress{}
	}
	return &progress{terminal: stderr, due: time.Now().Add(progressDelay)}
}

// bytes and rows report how far a phase has come, and end any other. The total is 0 while it is unknown.
func (p *progress) bytes(name string, done, total int64) { p.update(name, size, done, total) }

func (p *progress) rows(name string, done, total int64) { p.update(name, humanize.Comma, done, total) }

// spin shows a phase that has nothing to count.
func (p *progress) spin(name string) { p.update(name, func(int64) string { return "" }, 0, 0) }

func (p *progress) update(name string, format func(int64) string, done, total int64) {
	if p.terminal == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.phase == nil || p.phase.name != name {
		p.phase.erase()
		next := &phase{name: name, format: format, began: time.Now()}
		p.phase = next
		time.AfterFunc(time.Until(p.due), func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.phase == next {
				next.show(p.terminal)
			}
		})
	}
	p.phase.advance(done, total)
}

// clear ends the current phase, so that other text may be written.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.phase.erase()
	p.phase = nil
}

func (ph *phase) show(terminal io.Writer) {
	var style mpb.BarFillerBuilder = mpb.BarStyle()
	if ph.total == 0 {
		style = mpb.SpinnerStyle().PositionLeft()
	}
	ph.display = mpb.New(mpb.WithOutput(terminal), mpb.WithWidth(40))
	// A bar made with no total never completes by keyAlone, so it stays until erase.
	ph.bar = ph.display.New(0, style,
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("%-10s", ph.name))), mpb.AppendDecorators(decor.Any(ph.caption)))
	ph.advance(ph.done, ph.total)
}

func (ph *phase) advance(done, total int64) {
	ph.done = done
	ph.total = total
	if ph.bar != nil {
		ph.bar.SetTotal(total, false)
		ph.bar.SetCurrent(done)
	}
}

func (ph *phase) caption(s decor.Statistics) string {
	if s.Total == 0 {
		return ph.format(s.Current)
	}
	caption := fmt.Sprintf("%3d%%  %s of %s", 100*s.Current/s.Total, ph.format(s.Current), ph.format(s.Total))
	if elapsed := time.Since(ph.began); s.Current > 0 && elapsed > time.Second {
		left := time.Duration(float64(elapsed) * float64(s.Total-s.Current) / float64(s.Current))
		caption += fmt.Sprintf(", %s left", left.Round(time.Second))
	}
	return caption
}

func (ph *phase) erase() {
	if ph != nil && ph.bar != nil {
		ph.bar.Abort(true)
		ph.display.Wait()
	}
}
