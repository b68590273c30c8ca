package server

import (
	"context"
	"encoding/base64"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/engine"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/schema"
)

// How many times its size a block takes on its way to a client.
const (
	// plainCopies are the block, its row's values, and their encoding in a buffer that may have doubled.
	plainCopies = 4
	// nestedCopies allows for a Go value for each item of a list, which may be stored in a byte.
	nestedCopies = 32
)

func newReadBudget(bytes int64) *engine.Budget {
	return engine.NewBudget(bytes, refuse(http.StatusTooManyRequests, wire.Busy,
		"the server is at its limit of %d MiB for the reads under way: try again", bytes>>20))
}

// claim starts a request's claim on the memory for reads, which must be ended. decoded are the columns that it turns
// into Go values.
func (s *Server) claim(ctx context.Context, decoded []schema.Column) *engine.Claim {
	if slices.ContainsFunc(decoded, func(c schema.Column) bool { return c.Type.Kind.Nested() }) {
		return s.readBudget.Claim(ctx, nestedCopies)
	}
	return s.readBudget.Claim(ctx, plainCopies)
}

// growForJSON claims and makes the room for a large row's strings, which escapes can make six times as long.
func growForJSON(claim *engine.Claim, buffer []byte, row []any) ([]byte, error) {
	bytes := 0
	for _, value := range row {
		switch v := value.(type) {
		case string:
			bytes += len(v)
		case []byte:
			bytes += base64.StdEncoding.EncodedLen(len(v))
		}
	}
	if bytes <= pieceBytes {
		return buffer, nil
	}
	for _, value := range row {
		if text, ok := value.(string); ok {
			bytes += escapeBytes(text)
		}
	}
	if err := claim.CoverBuffer(bytes); err != nil {
		return buffer, err
	}
	return slices.Grow(buffer, bytes+pieceBytes), nil // with room for the names and other values
}

// escapeBytes returns how many bytes JSON's escapes add to a string.
func escapeBytes(text string) (added int) {
	for i := range len(text) {
		added += int(addedByEscape[text[i]])
	}
	return added
}

var addedByEscape = func() (added [256]uint8) {
	for control := range ' ' {
		added[control] = uint8(len(`\u0000`) - 1)
	}
	for _, short := range "\"\\\b\f\n\r\t" {
		added[short] = 1
	}
	return added
}()
