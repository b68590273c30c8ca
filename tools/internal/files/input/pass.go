package input

import (
	"context"
	"io"
)

// pass is one trip through the files. It reports progress, and notices when its context ends.
type pass struct {
	ctx      context.Context
	report   func(done int64)
	finished int64 // the bytes of earlier files
}

func (s *Source) newPass(ctx context.Context, phase string) *pass {
	var total int64
	for _, p := range s.parts {
		total += p.size
	}
	return &pass{ctx: ctx, report: func(done int64) { s.settings.Progress(phase, min(done, total), total) }}
}

// quietPass returns a pass that reports no progress, for a quick look at one file.
func quietPass(ctx context.Context) *pass { return &pass{ctx: ctx, report: func(int64) {}} }

// reach records how far into the current file the pass is.
func (p *pass) reach(offset int64) error {
	p.report(p.finished + offset)
	return p.ctx.Err()
}

func (p *pass) finish(f *file) error {
	p.finished += f.size
	return p.reach(0)
}

// track returns r, reporting to the pass as it is read.
func (p *pass) track(r io.Reader) io.Reader { return &trackedReader{r: r, pass: p} }

type trackedReader struct {
	r      io.Reader
	pass   *pass
	offset int64
}

func (t *trackedReader) Read(b []byte) (int, error) {
	if err := t.pass.reach(t.offset); err != nil {
		return 0, err
	}
	n, err := t.r.Read(b)
	t.offset += int64(n)
	return n, err
}
