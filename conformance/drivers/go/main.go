// Command go is the conformance driver of the Go SDK. It uses only the public API. ../../README.md has the protocol.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/writer"
)

type request struct {
	ID    int
	Op    string
	Table store.Dir

	Version          string
	Keys             [][]any
	Prefix, From, To []any

	Columns                   []column
	Key                       []string
	PartitionKey              int
	Partitioner               schema.Partitioner
	Compression               schema.Compression
	Partitions, BlockSize     int
	Stage, Force, Incremental bool
	Stream, WriteID, Edition  string
	Batch, Target             int64
	Metadata                  map[string]string
	Rows                      [][]any
}

type reply = map[string]any

var supports = []string{
	"read", "write", "hash", "rdd-hash", "zstd", "uint64", "timestamp_ntz", "decimal", "nested", "not-null", "invalid-utf8",
	"nan-payloads", "repeated-map-keys", "versions", "stage", "append", "delete", "stream", "publish", "compact", "rollback",
	"incremental", "edition",
}

var ranged = flag.Bool("ranged", false, "read by ranges, as from S3, and map nothing")

func main() {
	flag.Parse()
	requests := json.NewDecoder(os.Stdin)
	replies := json.NewEncoder(os.Stdout)
	for {
		var r request
		err := requests.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			log.Fatal(err)
		}
		out := reply{"id": r.ID}
		if err := r.serve(context.Background(), out); err != nil {
			fail(out, err)
		}
		if err := replies.Encode(out); err != nil {
			log.Fatal(err)
		}
	}
}

func (r *request) serve(ctx context.Context, out reply) error {
	switch r.Op {
	case "hello":
		out["protocol"] = 1
		out["name"] = "go"
		out["supports"] = supports
		return nil
	case "describe", "get", "batch", "scan":
		return r.read(ctx, out)
	case "rebuild", "append":
		return r.write(ctx, out)
	case "delete", "publish", "compact", "rollback":
		return r.administer(ctx)
	default:
		return fmt.Errorf("unknown op %q", r.Op)
	}
}

var errorKinds = []struct {
	err  error
	name string
}{
	{reader.ErrNoTable, "no-table"},
	{reader.ErrNoVersion, "no-version"},
	{reader.ErrUnsupported, "unsupported"},
	{reader.ErrCorrupt, "corrupt"},
	{writer.ErrDuplicateKey, "duplicate-key"},
	{writer.ErrConflict, "conflict"},
	{reader.ErrInvalid, "invalid"},
}

func fail(out reply, err error) reply {
	out["error"] = "other"
	out["message"] = err.Error()
	for _, kind := range errorKinds {
		if errors.Is(err, kind.err) {
			out["error"] = kind.name
			break
		}
	}
	return out
}
