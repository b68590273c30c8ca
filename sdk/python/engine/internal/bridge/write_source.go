package bridge

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cistern/cistern/internal/errs"
)

// pushedBatches implements array.RecordReader.
type pushedBatches struct {
	ctx      context.Context
	batches  <-chan arrow.RecordBatch
	consumed chan<- struct{}
	schema   *arrow.Schema
	current  arrow.RecordBatch
	isAhead  bool // current has come, but Next has not yet moved to it
	err      error
}

func (p *pushedBatches) awaitSchema() error {
	if !p.Next() {
		return errors.Join(p.err, errs.Invalid("the write has no schema"))
	}
	p.schema = p.current.Schema()
	p.isAhead = true
	return nil
}

func (p *pushedBatches) Next() bool {
	if p.isAhead {
		p.isAhead = false
		return true
	}
	if p.current != nil {
		p.Release()
		p.consumed <- struct{}{}
	}
	select {
	case p.current = <-p.batches:
	case <-p.ctx.Done():
		p.err = p.ctx.Err()
	}
	return p.current != nil
}

func (p *pushedBatches) Release() {
	if p.current != nil {
		p.current.Release()
		p.current = nil
	}
}

func (p *pushedBatches) Schema() *arrow.Schema          { return p.schema }
func (p *pushedBatches) RecordBatch() arrow.RecordBatch { return p.current }
func (p *pushedBatches) Record() arrow.RecordBatch      { return p.current }
func (p *pushedBatches) Err() error                     { return p.err }
func (*pushedBatches) Retain()                          {}
