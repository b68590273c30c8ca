package cistern.read;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.format.Block;
import cistern.internal.format.Filter;
import cistern.internal.format.Node;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Takes many keys down each level together, so that a batch waits no more often than a get.
 *
 * <p>It never waits. It goes as far as memory allows, and then says what it {@link #wants}. Those
 * may be met by any threads at once. When all are, one thread has it {@link #advance}.
 */
final class Batch {
  /** Bounds the probes that a batch holds at once. */
  static final int KEYS_AT_ONCE = 16_384;

  /** A piece, and the probes that wait for it. */
  static final class Want<T> {
    final Piece<T> piece;
    private final BiConsumer<Probe, T> use;
    private final List<Probe> probes = new ArrayList<>();

    private Want(Piece<T> piece, BiConsumer<Probe, T> use) {
      this.piece = piece;
      this.use = use;
    }

    /** Reads the piece on this thread. */
    Want<T> meet() {
      meetWith(piece.keptOrRead());
      return this;
    }

    void meetWith(T loaded) {
      probes.forEach(probe -> use.accept(probe, loaded));
    }
  }

  /**
   * One key's way down one layer. It keeps no leaf: those of scattered keys could fill the heap.
   */
  private static final class Probe {
    final int position;
    final long hash;
    final int layer;
    final OpenFile file;
    int leaf;

    /** Null if the filter rules the key out. */
    @Nullable Piece<Block> block;

    @Nullable IntPredicate isDead;
    @Nullable Row record;

    Probe(int position, long hash, int layer, OpenFile file) {
      this.position = position;
      this.hash = hash;
      this.layer = layer;
      this.file = file;
    }
  }

  private enum Step {
    KEYS,
    ROOTS,
    LEAVES,
    BLOCKS,
    ROWS,
    DONE
  }

  private final View view;
  private final List<Cells> keys;
  private final Loader loader;
  private final List<Optional<Row>> rows;
  private final List<Probe> probes = new ArrayList<>();
  private List<Want<?>> wants = List.of();
  private Step next = Step.KEYS;

  Batch(View view, List<Cells> keys, Loader loader) {
    this.view = view;
    this.keys = keys;
    this.loader = loader;
    rows = new ArrayList<>(keys.size());
    advance();
  }

  boolean isDone() {
    return wants.isEmpty();
  }

  List<Want<?>> wants() {
    return wants;
  }

  /** An answer for each key, once it is done. */
  List<Optional<Row>> rows() {
    return rows;
  }

  void advance() {
    wants = List.of();
    while (wants.isEmpty() && next != Step.DONE) {
      next = take(next);
    }
  }

  /** Returns the step that follows. */
  private Step take(Step step) {
    switch (step) {
      case KEYS -> {
        takeKeys();
        return probes.isEmpty() ? Step.ROWS : Step.ROOTS;
      }
      case ROOTS -> {
        show(probe -> probe.file.rootPiece(), this::searchRoot);
        return Step.LEAVES;
      }
      case LEAVES -> {
        show(probe -> probe.file.leafPiece(probe.leaf), this::searchLeaf);
        return Step.BLOCKS;
      }
      case BLOCKS -> {
        probes.removeIf(probe -> probe.block == null);
        show(probe -> probe.block, this::searchBlock);
        return Step.ROWS;
      }
      default -> {
        takeRows();
        return rows.size() < keys.size() ? Step.KEYS : Step.DONE;
      }
    }
  }

  /** Answers those of the next keys that it can, and starts probes for the rest. */
  private void takeKeys() {
    int count = Math.min(KEYS_AT_ONCE, keys.size() - rows.size());
    int misses = 0;
    for (int i = 0; i < count; i++) {
      Optional<Row> row = Lookup.inMemory(view, keys.get(rows.size()));
      if (row == null) {
        misses++;
        addProbes(rows.size());
      }
      rows.add(row == null ? Optional.empty() : row);
    }
    loader.countKeys(count - misses, misses);
  }

  private void addProbes(int position) {
    Cells key = keys.get(position);
    long hash = Filter.hash(view.keys, key, new Bytes());
    for (int layer = 0; layer < view.layers.size(); layer++) {
      OpenFile file = view.layers.get(layer).fileFor(view.keys, key);
      if (file != null) {
        probes.add(new Probe(position, hash, layer, file));
      }
    }
  }

  private void searchRoot(Probe probe, Node root) {
    probe.leaf = probe.file.childFor(root, keys.get(probe.position));
  }

  private void searchLeaf(Probe probe, OpenFile.Leaf leaf) {
    if (leaf.node().mayHave(probe.hash)) {
      int child = probe.file.childFor(leaf.node(), keys.get(probe.position));
      probe.block = probe.file.blockPiece(leaf, child);
      probe.isDead = leaf.node().deadRows(child);
    }
  }

  private void searchBlock(Probe probe, Block block) {
    RowDecoder decoder = view.decoders[probe.layer];
    probe.record =
        Lookup.recordIn(probe.file, block, probe.isDead, decoder, keys.get(probe.position));
  }

  private void takeRows() {
    for (Probe probe : probes) {
      // A key's probes go from its oldest layer to its newest.
      if (probe.record != null) {
        rows.set(probe.position, Lookup.visible(view, probe.record));
      }
    }
    probes.clear();
  }

  /** Shows each probe its piece, if that is in memory. Each other piece is wanted once. */
  private <T> void show(Function<Probe, Piece<T>> pieceOf, BiConsumer<Probe, T> use) {
    Map<Piece<T>, Want<T>> missing = new LinkedHashMap<>();
    for (Probe probe : probes) {
      Piece<T> piece = pieceOf.apply(probe);
      T kept = piece.kept();
      if (kept != null) {
        use.accept(probe, kept);
      } else {
        missing.computeIfAbsent(piece, same -> new Want<>(piece, use)).probes.add(probe);
      }
    }
    wants = List.copyOf(missing.values());
  }
}
