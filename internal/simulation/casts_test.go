package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

// Rebuilds and rollbacks refuse most appends and deletes, and those refuse most rebuilds. So each kind also has a
// cast in which it gets its way.
var (
	rebuilding = []actor{
		{"builderA", 7, 60, planBuild},
		{"builderB", 5, 150, planBuild},
		{"publisher", 6, 100, planPublish},
		{"rollback", 5, 150, planRollback},
		{"holder", 6, 120, planHold},
		{"collectorA", 5, 120, planCollect},
		{"collectorB", 5, 120, planCollect},
		{"readerA", 2, 200, planRead},
		{"readerB", 2, 300, planRead},
	}
	layering = []actor{
		{"appenderA", 6, 100, planAppend},
		{"appenderB", 4, 200, planAppend},
		{"streamA", 6, 100, planBatch},
		{"streamB", 6, 100, planBatch},
		{"deleterA", 5, 100, planDelete},
		{"deleterB", 3, 200, planDelete},
		{"compactorA", 4, 200, planCompact},
		{"compactorB", 3, 250, planCompact},
	}
	growing = slices.Concat(layering, []actor{
		{"builder", 1, 20, planBuild},
		{"publisher", 4, 250, planPublish},
		{"rollback", 1, 1000, planRollback},
		{"holder", 2, 500, planHold},
		{"collector", 4, 300, planCollect},
		{"reader", 2, 500, planRead},
	})
	// sweeping collects layers while deletes and merges are still reading them.
	sweeping = []actor{
		{"appender", 8, 60, planAppend},
		{"deleter", 4, 100, planDelete},
		{"compactorA", 6, 60, planCompact},
		{"compactorB", 6, 60, planCompact},
		{"collectorA", 8, 60, planCollect},
		{"collectorB", 8, 60, planCollect},
	}
	// chasing has full merges whose newest layers other merges take away.
	chasing = []actor{
		{"appender", 5, 40, planPlainAppend},
		{"deleter", 5, 30, planDelete},
		{"compactorA", 4, 20, planFullCompact},
		{"compactorB", 10, 20, planNewestCompact},
		{"rollback", 2, 300, planRollback},
	}
	// daily has incremental rebuilds, whose layers and rows others change while they are compared or staged.
	daily = []actor{
		{"incrementA", 10, 40, planIncrement},
		{"incrementB", 4, 200, planIncrement},
		{"publisher", 8, 80, planPublish},
		{"appender", 2, 400, planPlainAppend},
		{"deleter", 2, 400, planDelete},
		{"compactor", 5, 150, planCompact},
		{"rollback", 2, 500, planRollback},
		{"holder", 2, 500, planHold},
		{"collector", 4, 250, planCollect},
		{"reader", 4, 200, planRead},
	}
	everyone = slices.Concat(rebuilding, layering, []actor{{"increment", 3, 200, planIncrement}})
	// crowded starts just short of the limit of layers, and has nobody who would soon leave it.
	crowded = []actor{
		{"appenderA", 3, 60, planPlainAppend},
		{"appenderB", 3, 60, planPlainAppend},
		{"stream", 2, 100, planPlainBatch},
		{"deleter", 2, 60, planDelete},
		{"publisher", 2, 200, planPublish},
		{"collector", 1, 300, planCollect},
	}
)

// setStage prepares the table for a seed, and returns its cast.
func (w *world) setStage(seed uint64) []actor {
	switch {
	case seed%20 == 0:
		w.prepare(schema.MaxLayers-1, 1)
		return crowded
	case seed%4 == 1:
		w.neverMerges = true
		return rebuilding
	case seed%4 == 2:
		return everyone
	case seed%8 == 3:
		w.prepare(4, 5)
		return sweeping
	case seed%8 == 7:
		w.prepareRows(keys, strings.Repeat("-", 200)) // so that the bottom layer dwarfs the rest
		w.prepare(2, 1)
		return chasing
	case seed%8 == 4:
		w.prepare(1, keys)
		w.prepare(pick(w, 0, 1, 6, 8), 1)
		return daily
	default:
		w.prepare(1, keys)
		w.prepare(w.random.IntN(4), 2)
		return growing
	}
}

// prepare appends layers. The checks of the next commit that changes them read them all.
func (w *world) prepare(layers, rows int) {
	for range layers {
		w.prepareRows(rows, "")
	}
}

func (w *world) prepareRows(rows int, padding string) {
	w.preparing = true
	p := &process{world: w, name: fmt.Sprint("setup.", w.version()), began: w.version()}
	p.request = request{operation: schema.Append, contents: randomRows(w.random, p.name+padding, rows)}
	_, err := w.write(w.ctx, direct{w.store, p}, p.request.contents, writer.Options{Append: true, NoCompact: true})
	w.expect(err == nil, "the table cannot be prepared: %v", err)
	w.preparing = false
}
