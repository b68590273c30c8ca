package server

import (
	"net/http"
	"slices"

	"github.com/cistern/cistern/internal/batch"
	"github.com/cistern/cistern/internal/tiers"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/tools/internal/files/output"
)

func newReadBudget(bytes int64) *tiers.Budget {
	return tiers.NewBudget(bytes, refuse(http.StatusTooManyRequests, wire.Busy,
		"the server is at its limit of %d MiB for the reads under way: try again", bytes>>20))
}

// growForJSON claims and makes the room for a large row, which escapes and names can make many times as long.
func growForJSON(claim *tiers.Claim, buffer []byte, object *output.Object, rows *batch.Vectors, row int) ([]byte, error) {
	bytes := object.MostBytes(rows, row, pieceBytes)
	if bytes <= pieceBytes {
		return buffer, nil
	}
	if err := tiers.CoverBuffer(claim, bytes); err != nil {
		return buffer, err
	}
	return slices.Grow(buffer, bytes), nil
}
