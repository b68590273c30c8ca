package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/cistern/cistern/internal/errs"
)

// request is what an operation is given, and where it answers.
type request struct {
	arguments
	// batch is released when the request ends. It is nil for most.
	batch    arrow.RecordBatch
	began    time.Time
	reply    []byte
	progress progress
}

// GiveBatch gives the next request the rows that a function imports. Their schema is a lent IPC message.
func (c *Call) GiveBatch(schema []byte, importBatch func(*arrow.Schema) (arrow.RecordBatch, error)) {
	defer recoverInto(&c.batchErr)
	stream, err := ipc.NewReader(bytes.NewReader(schema))
	if err == nil {
		defer stream.Release()
		c.batch, err = importBatch(stream.Schema())
	}
	if err != nil {
		c.batchErr = errs.Invalid("the Arrow data cannot be read: %w", err)
	}
}

func (r *request) operation() (operation, error) {
	r.count()
	name := r.bytes()
	op, ok := operations[string(name)]
	if !ok {
		return op, errs.Invalid("there is no operation %q", name)
	}
	return op, nil
}

func (r *request) isSmall() bool {
	return len(r.rest) <= mostInlineBytes && (r.batch == nil || r.batch.NumRows() <= mostInlineRows)
}

func (r *request) run(ctx context.Context, op operation) (err error) {
	defer recoverInto(&err)
	return op.answer(ctx, r)
}

// describe replies with a result as JSON, unless it came with an error.
func (r *request) describe(result any, err error) error {
	if err != nil {
		return err
	}
	r.reply, err = json.Marshal(result)
	return err
}
