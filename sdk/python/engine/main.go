// Command engine is the C library inside the Python package. This package is only the crossing: it holds all the cgo, and
// every pointer that is not Go's. Package bridge does the work.
package main

/*
#include <stdint.h>

// The caller owns a cistern_reply. Its data is lent until the call is next used.
typedef struct {
	const void *data;
	int64_t size;
	int64_t done, total;
} cistern_reply;

void keep_bus_error_handler(void);
*/
import "C"

import (
	"runtime"
	"runtime/cgo"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/cistern/cistern/sdk/python/engine/internal/bridge"
)

// call is for one request after another, from one thread at a time.
type call struct {
	bridge.Call
	reply  *C.cistern_reply
	pinner runtime.Pinner
}

func callOf(handle C.uintptr_t) *call { return cgo.Handle(handle).Value().(*call) }

//export cistern_new_call
func cistern_new_call(reply *C.cistern_reply) C.uintptr_t {
	return C.uintptr_t(cgo.NewHandle(&call{reply: reply}))
}

//export cistern_free_call
func cistern_free_call(handle C.uintptr_t) {
	c := callOf(handle)
	c.Close()
	c.pinner.Unpin()
	cgo.Handle(handle).Delete()
}

// cistern_give_batch takes over an ArrowArray for the next request. Its schema comes as an IPC message, since Arrow's
// import of a C schema forgets whether a map's values may be null.
//
//export cistern_give_batch
func cistern_give_batch(handle C.uintptr_t, schema unsafe.Pointer, size C.size_t, array unsafe.Pointer) {
	callOf(handle).GiveBatch(lend(schema, size), func(s *arrow.Schema) (arrow.RecordBatch, error) {
		return cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(array), s)
	})
}

//export cistern_start
func cistern_start(handle C.uintptr_t, request unsafe.Pointer, size C.size_t, polls C.int) C.int {
	C.keep_bus_error_handler()
	c := callOf(handle)
	return c.answer(c.Start(lend(request, size), polls != 0))
}

//export cistern_wait
func cistern_wait(handle C.uintptr_t) C.int {
	c := callOf(handle)
	return c.answer(c.Wait())
}

//export cistern_cancel
func cistern_cancel(handle C.uintptr_t) { callOf(handle).Cancel() }

func lend(data unsafe.Pointer, size C.size_t) []byte { return unsafe.Slice((*byte)(data), size) }

func (c *call) answer(status bridge.Status, data []byte) C.int {
	c.pinner.Unpin()
	*c.reply = C.cistern_reply{size: C.int64_t(len(data))}
	if len(data) > 0 {
		c.pinner.Pin(&data[0])
		c.reply.data = unsafe.Pointer(&data[0])
	}
	done, total := c.Progress()
	c.reply.done = C.int64_t(done)
	c.reply.total = C.int64_t(total)
	return C.int(status)
}

func main() {}
