package layers

import (
	"github.com/cistern/cistern/internal/format"
)

// A Policy chooses the run of layers to merge, from those of a version, oldest first. An empty run is none.
type Policy func(layers []format.Layer) (from, to int)

// AfterAppend is the longest newest run whose oldest layer is at most a third of the rest. A byte is then rewritten
// only into a layer four times the size, so O(log n) times, and there are O(log n) layers.
func AfterAppend(layers []format.Layer) (from, to int) {
	return newestRun(layers, func(oldest, rest int64) bool { return 3*oldest <= rest })
}

// OnRequest also takes in layers of up to three times the rest: all but those that dwarf what is above them.
func OnRequest(layers []format.Layer) (from, to int) {
	return newestRun(layers, func(oldest, rest int64) bool { return oldest <= 3*rest })
}

func newestRun(layers []format.Layer, worthMerging func(oldest, rest int64) bool) (from, to int) {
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

// Full is every layer, unless there is one and it has nothing to drop.
func Full(layers []format.Layer) (from, to int) {
	if len(layers) == 1 && layers[0].Dead == 0 {
		return 0, 0
	}
	return 0, len(layers)
}

// toMakeRoom is the smallest two neighbours, if the table still has that many layers.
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
