package layers

import (
	"sync"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/engine"
)

const progressRows = 1 << 14

// progress adds up the records that a merge's scans have given, and reports about every progressRows.
type progress struct {
	report func(done, total int64) // may be nil
	total  int64

	mu   sync.Mutex // guards done, and makes the reports one at a time
	done int64
}

// counting passes chunks on to add.
func (p *progress) counting(add func(*batch.Vectors, []bool) error) func(*engine.Chunk) error {
	return func(chunk *engine.Chunk) error {
		p.count(int64(chunk.Rows.Len()))
		return add(chunk.Rows, chunk.Dead)
	}
}

func (p *progress) count(rows int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.done
	p.done = min(p.done+rows, p.total) // a part is scanned again if its upload is spoiled
	if p.done/progressRows > before/progressRows && p.report != nil {
		p.report(p.done, p.total)
	}
}
