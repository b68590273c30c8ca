package cistern.read;

import cistern.CisternException;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.format.Block;
import cistern.internal.format.Filter;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Finds one row by its whole key: SPEC.md, section 9. */
final class Lookup {
  private Lookup() {}

  static Optional<Row> get(View view, Cells key, Loader loader) {
    Optional<Row> row = inMemory(view, key);
    if (row != null) {
      loader.countKeys(1, 0);
      return row;
    }
    row = walk(view, key, true);
    if (row != null) {
      loader.countKeys(0, 1);
      return row;
    }
    Batch batch = new Batch(view, List.of(key), loader);
    loader.finish(batch);
    return batch.rows().get(0);
  }

  /** Null if the answer needs a piece that is not in memory. */
  static @Nullable Optional<Row> inMemory(View view, Cells key) {
    return walk(view, key, false);
  }

  /**
   * Asks each layer in turn. Even if it may wait, it gives up at a newer layer's leaf that must be
   * fetched: older layers are likely to be cold too, and a batch asks them all at once.
   */
  private static @Nullable Optional<Row> walk(View view, Cells key, boolean mayWait) {
    for (int layer = view.layers.size() - 1; layer >= 0; layer--) {
      OpenFile file = view.layers.get(layer).fileFor(view.keys, key);
      if (file == null) {
        continue;
      } else if (!mayWait && !file.hasRoot()) {
        return null;
      }
      int number = file.childFor(file.root(), key);
      OpenFile.Leaf leaf = file.keptLeaf(number);
      if (leaf == null) {
        if (!mayWait || layer > 0 && !file.isMapped()) {
          return null;
        }
        leaf = file.leaf(number);
      }
      int child = file.childFor(leaf.node(), key);
      // The oldest layer has most keys. To ask its filter would cost each a wait for memory.
      Block block = layer == 0 ? file.keptBlock(leaf, child) : null;
      if (block == null) {
        if (!leaf.node().mayHave(Filter.hash(view.keys, key, new Bytes()))) {
          continue;
        }
        block = file.keptBlock(leaf, child);
      }
      if (block == null) {
        if (!mayWait) {
          return null;
        }
        block = file.load(file.blockPiece(leaf, child));
      }
      Row record = recordIn(file, block, leaf.node().deadRows(child), view.decoders[layer], key);
      if (record != null) {
        return visible(view, record);
      }
    }
    return Optional.empty();
  }

  static @Nullable Row recordIn(
      OpenFile file, Block block, IntPredicate isDead, RowDecoder decoder, Cells key) {
    try {
      int row = block.find(key);
      return row < 0 ? null : decoder.decode(block, row, isDead.test(row));
    } catch (CisternException e) {
      throw e.at(file.toString());
    } finally {
      file.checkWhole();
    }
  }

  static Optional<Row> visible(View view, Row record) {
    return record.isDead() && !view.yieldsDead ? Optional.empty() : Optional.of(record);
  }
}
