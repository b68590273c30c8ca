package format

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/cistern/cistern/schema"
)

// MarkerPath names the object by which a commit asks other writers to give way: SPEC.md, section 10.11.
const MarkerPath = "turn.json"

// The bounds of a marker's lease.
const (
	MinLease = 3 * time.Second
	MaxLease = 30 * time.Second
)

// NewMarker returns a marker whose bytes no other has.
func NewMarker(operation schema.Operation, lease time.Duration) []byte {
	return fmt.Appendf(nil, `{"id": "%s", "operation": "%s", "lease_ms": %d}`+"\n", randomHex(16), operation, lease.Milliseconds())
}

// LeaseOf returns how long a marker is to be respected. A malformed one, which a crash may leave, gets MinLease.
func LeaseOf(marker []byte) time.Duration {
	var object jsonObject
	var millis int64
	if json.Unmarshal(marker, &object) != nil || object.decode("lease_ms", &millis) != nil {
		return MinLease
	}
	return time.Duration(min(max(millis, MinLease.Milliseconds()), MaxLease.Milliseconds())) * time.Millisecond
}
