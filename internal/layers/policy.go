package layers

import (
	"github.com/cistern/cistern/internal/format"
)

// A Policy chooses a span of adjacent layers to merge, layers[from:to]. Layers are oldest first. from == to means
// none.
type Policy func(layers []format.Layer) (from, to int)

// AfterAppend chooses the longest span of newest layers whose oldest is at most a third the size of the rest. A byte
// is then rewritten only into a layer four times the size, so O(log n) times, and there are O(log n) layers.
func AfterAppend(layers []format.Layer) (from, to int) {
	return newestSpan(layers, func(oldest, rest int64) bool { return 3*oldest <= rest })
}

// OnRequest merges more: the oldest layer of its span may be up to three times the size of the rest.
func OnRequest(layers []format.Layer) (from, to int) {
	return newestSpan(layers, func(oldest, rest int64) bool { return oldest <= 3*rest })
}

func newestSpan(layers []format.Layer, worthMerging func(oldest, rest int64) bool) (from, to int) {
	from, to = len(layers), len(layers)
	rest := layers[to-1].Bytes
	for i := to - 2; i >= 0; i-- {
		if worthMerging(layers[i].Bytes, rest) {
			from = i
		}
		rest += layers[i].Bytes
	}
	return from, to
}

// Full chooses every layer, unless there is only one and it has no dead keys.
func Full(layers []format.Layer) (from, to int) {
	if len(layers) == 1 && layers[0].Dead == 0 {
		return 0, 0
	}
	return 0, len(layers)
}

// toMakeRoom chooses the smallest two neighbours, if the table still has tooMany layers.
func toMakeRoom(tooMany int) Policy {
	return func(layers []format.Layer) (from, to int) {
		if len(layers) < tooMany {
			return 0, 0
		}
		for i := range len(layers) - 1 {
			if layers[i].Bytes+layers[i+1].Bytes <= layers[from].Bytes+layers[from+1].Bytes {
				from = i
			}
		}
		return from, from + 2
	}
}
