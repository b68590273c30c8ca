package server

import (
	"encoding/base64"
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
)

func newReadBudget(bytes int64) *tiers.Budget {
	return tiers.NewBudget(bytes, refuse(http.StatusTooManyRequests, wire.Busy,
		"the server is at its limit of %d MiB for the reads under way: try again", bytes>>20))
}

// growForJSON claims and makes the room for a large row's strings, which escapes can make six times as long.
func growForJSON(claim *tiers.Claim, buffer []byte, row []any) ([]byte, error) {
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
	if err := tiers.CoverBuffer(claim, bytes); err != nil {
		return buffer, err
	}
	return slices.Grow(buffer, bytes+pieceBytes), nil // with room for the names and other values
}

// escapeBytes returns how many bytes JSON's escapes add to a string.
func escapeBytes[T string | []byte](text T) (added int) {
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
