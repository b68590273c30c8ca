package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/cistern/cistern/admin"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/writer"
)

var (
	errInternal = errors.New("a fault in Cistern itself")
	errTimeout  = errors.New("the read passed its timeout")
)

// exceptions names Python's class for each error. The first that matches counts.
var exceptions = []struct {
	kind  error
	class string
}{
	{errInternal, "Error"},
	{writer.ErrCommitUnknown, "CommitUnknownError"},
	{writer.ErrBatchSkipped, "BatchSkippedError"},
	{writer.ErrConflict, "ConflictError"},
	{writer.ErrBusy, "BusyError"},
	{reader.ErrCorrupt, "CorruptError"},
	{reader.ErrUnsupported, "UnsupportedError"},
	{reader.ErrClosed, "ClosedError"},
	{reader.ErrNoTable, "NoTableError"},
	{reader.ErrNoEdition, "NoEditionError"},
	{reader.ErrNoVersion, "NoVersionError"},
	{admin.ErrNeedsGroup, "NeedsGroupError"},
	{writer.ErrDuplicateKey, "DuplicateKeyError"},
	{reader.ErrInvalid, "InvalidError"},
	{errTimeout, "TimedOutError"},
	{context.DeadlineExceeded, "TimedOutError"},
	{fs.ErrPermission, "AccessDeniedError"},
}

// failure is an exception, as Python is to raise it.
type failure struct {
	Class      string         `json:"class"`
	Message    string         `json:"message"`
	Attributes map[string]any `json:"attributes,omitempty"`
}

// unknownCommit is a writer.ErrCommitUnknown with the id to look for.
type unknownCommit struct {
	error
	writeID string
}

func (u *unknownCommit) Unwrap() error { return u.error }

func describeFailure(err error) []byte {
	f := failure{Class: classOf(err), Message: err.Error()}
	if unknown, ok := errors.AsType[*unknownCommit](err); ok {
		f.Attributes = map[string]any{"write_id": unknown.writeID}
	} else if refused, ok := errors.AsType[*writer.RefusedError](err); ok {
		f.Class = "RefusedError"
		f.Attributes = map[string]any{
			"write_id":            refused.WriteID,
			"version":             refused.Version,
			"needs_force":         refused.NeedsForce,
			"needs_discard_newer": refused.NeedsDiscardNewer,
			"needs_release":       refused.NeedsRelease,
		}
	} else if duplicate, ok := errors.AsType[*writer.DuplicateKeyError](err); ok {
		f.Attributes = map[string]any{"key": duplicate.Key, "first": duplicate.First, "second": duplicate.Second}
	} else if bad, ok := errors.AsType[*writer.RowError](err); ok {
		f.Class = "RowError"
		f.Attributes = map[string]any{"row": bad.Row, "column": bad.Column}
	}
	described, _ := json.Marshal(f) // strings, numbers and bools cannot fail
	return described
}

func classOf(err error) string {
	for _, exception := range exceptions {
		if errors.Is(err, exception.kind) {
			return exception.class
		}
	}
	return "StoreError"
}
