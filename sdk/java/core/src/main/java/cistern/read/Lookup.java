package cistern.read;

import cistern.CisternException;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.Parallel;
import cistern.internal.format.Block;
import cistern.internal.format.Filter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds rows by their whole keys: SPEC.md, section 9. */
final class Lookup {
  /** Bounds the probes that a batch holds at once. */
  private static final int KEYS_AT_ONCE = 16_384;

  private Lookup() {}

  static Optional<Row> get(View view, Cells key) {
    for (int layer = view.layers.size() - 1; layer >= 0; layer--) {
      OpenFile file = view.layers.get(layer).fileFor(view.keys, key);
      if (layer > 0 && file != null && mustFetchLeaf(file, key)) {
        // Older layers are likely to be cold too, and a batch asks them all at once.
        return batch(view, List.of(key)).get(0);
      }
      Row record = file == null ? null : recordIn(file, view, layer, key);
      if (record != null) {
        return visible(view, record);
      }
    }
    return Optional.empty();
  }

  private static boolean mustFetchLeaf(OpenFile file, Cells key) {
    return !file.isMapped() && !file.hasLeaf(file.childFor(file.root(), key));
  }

  private static @Nullable Row recordIn(OpenFile file, View view, int layer, Cells key) {
    OpenFile.Leaf leaf = file.leaf(file.childFor(file.root(), key));
    int child = file.childFor(leaf.node(), key);
    // The oldest layer has most keys. To ask its filter would cost each of those a wait for memory.
    boolean trusted = layer == 0 && leaf.inPlace()[child];
    if (!trusted && !leaf.node().mayHave(Filter.hash(view.keys, key, new Bytes()))) {
      return null;
    }
    return recordIn(file, leaf, child, file.block(leaf, child), view.decoders[layer], key);
  }

  private static @Nullable Row recordIn(
      OpenFile file, OpenFile.Leaf leaf, int child, Block block, RowDecoder decoder, Cells key) {
    try {
      int row = block.find(key);
      return row < 0 ? null : decoder.decode(block, row, leaf.node().isDead(child, row));
    } catch (CisternException e) {
      throw e.at(file.toString());
    } finally {
      file.checkWhole();
    }
  }

  private static Optional<Row> visible(View view, Row record) {
    return record.isDead() && !view.yieldsDead ? Optional.empty() : Optional.of(record);
  }

  /** One key's way down one layer. */
  private static final class Probe {
    final int position;
    final int layer;
    final OpenFile file;
    int leaf;

    /** Negative if the filter rules the key out. */
    int block = -1;

    @Nullable Row record;

    Probe(int position, int layer, OpenFile file) {
      this.position = position;
      this.layer = layer;
      this.file = file;
    }
  }

  /** Takes all the keys down a level together, so that a batch waits no more often than a get. */
  static List<Optional<Row>> getMany(View view, List<Cells> keys) {
    List<Optional<Row>> rows = new ArrayList<>(keys.size());
    for (int from = 0; from < keys.size(); from += KEYS_AT_ONCE) {
      rows.addAll(batch(view, keys.subList(from, Math.min(keys.size(), from + KEYS_AT_ONCE))));
    }
    return rows;
  }

  private static List<Optional<Row>> batch(View view, List<Cells> keys) {
    List<Probe> probes = new ArrayList<>();
    long[] hashes = new long[keys.size()];
    Bytes scratch = new Bytes();
    for (int i = 0; i < keys.size(); i++) {
      hashes[i] = Filter.hash(view.keys, keys.get(i), scratch);
      for (int layer = 0; layer < view.layers.size(); layer++) {
        OpenFile file = view.layers.get(layer).fileFor(view.keys, keys.get(i));
        if (file != null) {
          probes.add(new Probe(i, layer, file));
        }
      }
    }
    together(
        probes,
        probe -> probe.file,
        probe -> probe.file.hasRoot(),
        probe -> probe.file.root(),
        (probe, root) -> probe.leaf = probe.file.childFor(root, keys.get(probe.position)));
    together(
        probes,
        probe -> List.of(probe.file, probe.leaf),
        probe -> probe.file.hasLeaf(probe.leaf),
        probe -> probe.file.leaf(probe.leaf),
        (probe, leaf) -> {
          if (leaf.node().mayHave(hashes[probe.position])) {
            probe.block = probe.file.childFor(leaf.node(), keys.get(probe.position));
          }
        });
    probes.removeIf(probe -> probe.block < 0);
    // Probes keep no leaves, which for scattered keys could fill the heap.
    record Place(OpenFile.Leaf leaf, Block block) {}
    together(
        probes,
        probe -> List.of(probe.file, probe.leaf, probe.block),
        probe -> probe.file.hasBlock(probe.leaf, probe.block),
        probe -> {
          OpenFile.Leaf leaf = probe.file.leaf(probe.leaf);
          return new Place(leaf, probe.file.block(leaf, probe.block));
        },
        (probe, place) ->
            probe.record =
                recordIn(
                    probe.file,
                    place.leaf,
                    probe.block,
                    place.block,
                    view.decoders[probe.layer],
                    keys.get(probe.position)));

    List<Optional<Row>> rows = new ArrayList<>(Collections.nCopies(keys.size(), Optional.empty()));
    for (Probe probe : probes) {
      // A key's probes go from its oldest layer to its newest.
      if (probe.record != null) {
        rows.set(probe.position, visible(view, probe.record));
      }
    }
    return rows;
  }

  /**
   * Shows each probe its piece. Those that are not at hand are loaded once each, all at the same
   * time.
   */
  private static <T> void together(
      List<Probe> probes,
      Function<Probe, Object> piece,
      Predicate<Probe> atHand,
      Function<Probe, T> load,
      BiConsumer<Probe, T> use) {
    Map<Object, List<Probe>> groups = new LinkedHashMap<>();
    for (Probe probe : probes) {
      if (atHand.test(probe)) {
        use.accept(probe, load.apply(probe));
      } else {
        groups.computeIfAbsent(piece.apply(probe), same -> new ArrayList<>()).add(probe);
      }
    }
    Parallel.map(
        List.copyOf(groups.values()),
        group -> {
          T loaded = load.apply(group.get(0));
          group.forEach(probe -> use.accept(probe, loaded));
          return group;
        });
  }
}
