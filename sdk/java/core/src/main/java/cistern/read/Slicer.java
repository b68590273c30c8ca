package cistern.read;

import cistern.Layout;
import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.Parallel;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Plans a merge that needs no shuffle. Every lane of every layer is in key order, so a stretch of
 * keys can be read from each, and merged, by itself. What must be avoided is a lane that feeds many
 * of the result's, and is read for each: so the result has only as many as keep that cheap.
 */
final class Slicer {
  /** How many times their size the layers may be read. */
  private static final int MOST_READS = 2;

  /** The last key of a leaf, and the bytes of the leaf's blocks that are for the lane being cut. */
  private record Mark(Cells key, long bytes) {}

  private final Schema schema;
  private final View view;
  private final Keys keys;
  private final long target;
  private final Layout layout;

  Slicer(Schema schema, View view, long target) {
    this(schema, view, target, layoutFor(view.layers.stream().map(open -> open.layer).toList()));
  }

  Slicer(Schema schema, View view, long target, Layout layout) {
    this.schema = schema;
    this.view = view;
    this.target = target;
    keys = view.keys;
    this.layout = layout;
  }

  Slices slice() {
    List<Integer> lanes = IntStream.range(0, layout.partitions()).boxed().toList();
    return new Slices(
        layout,
        Parallel.map(lanes, lane -> slice(lane, KeyRange.EVERYTHING)).stream()
            .flatMap(List::stream)
            .toList());
  }

  /** That of the oldest layer that is not only dead keys, with a divisor of the largest's lanes. */
  private static Layout layoutFor(List<Layer> layers) {
    Layout model =
        layers.stream()
            .filter(
                layer ->
                    layer.files().isEmpty()
                        || layer.files().stream().anyMatch(file -> file.rows() > file.dead()))
            .findFirst()
            .orElse(layers.get(0))
            .layout();
    int most =
        layers.stream()
            .filter(layer -> layer.layout().partitioner() == model.partitioner())
            .max(Comparator.comparingLong(Layer::bytes))
            .orElseThrow()
            .lanes();
    double allowed = (double) MOST_READS * layers.stream().mapToLong(Layer::bytes).sum();
    return IntStream.iterate(most, lanes -> lanes - 1)
        .filter(lanes -> most % lanes == 0)
        .mapToObj(
            lanes -> new Layout(model.partitioner(), lanes, model.compression(), model.blockSize()))
        .filter(
            result ->
                layers.stream()
                        .mapToDouble(layer -> (double) layer.bytes() * reads(layer, result))
                        .sum()
                    <= allowed)
        .findFirst()
        .orElseThrow();
  }

  /** How many of the result's lanes each of a layer's feeds. */
  private static int reads(Layer layer, Layout result) {
    return result.partitions() / SparkHash.commonPeriod(layer.layout(), result);
  }

  List<Slices.Slice> slice(int lane, KeyRange range) {
    range.requireDivisible();
    long left = 0;
    for (OpenLayer open : view.layers) {
      // Rounded up, so that only a lane with no files comes to nothing.
      long bytes = files(open, lane, range).stream().mapToLong(file -> file.entry.size()).sum();
      left -= Math.floorDiv(-bytes, reads(open.layer, layout));
    }
    if (left == 0) {
      return List.of();
    }
    List<Slices.Slice> slices = new ArrayList<>();
    Bound from = range.start();
    long since = 0;
    for (Mark mark : left > target ? marks(lane, range) : List.<Mark>of()) {
      since += mark.bytes;
      Bound to = new Bound(mark.key, true);
      if (since >= target && left - since > target / 2 && from.precedes(keys, to)) {
        slices.add(slice(lane, range.within(keys, from, to), since));
        from = to;
        left -= since;
        since = 0;
      }
    }
    slices.add(slice(lane, range.within(keys, from, Bound.LAST), left));
    return slices;
  }

  private List<Mark> marks(int lane, KeyRange range) {
    List<Mark> marks = new ArrayList<>();
    for (OpenLayer open : view.layers) {
      int reads = reads(open.layer, layout);
      for (Node root : Parallel.map(files(open, lane, range), OpenFile::root)) {
        for (int leaf = 0, offset = 0; leaf < root.children(); leaf++) {
          Cells last = new Cells(keys.size());
          root.lastKeys().readKey(leaf, last);
          marks.add(new Mark(last, (root.extent(leaf).end() - offset) / reads));
          offset = root.extent(leaf).end();
        }
      }
    }
    marks.removeIf(
        mark -> !range.start().precedes(keys, mark.key) || range.end().precedes(keys, mark.key));
    marks.sort(Comparator.comparing(Mark::key, keys::compare));
    return marks;
  }

  private Slices.Slice slice(int lane, KeyRange range, long bytes) {
    return new Slices.Slice(lane, new Split(() -> work(lane, range), bytes));
  }

  private Split.Work work(int lane, KeyRange range) {
    List<Layer> layers =
        view.layers.stream()
            .map(
                open ->
                    open.layer.with(
                        files(open, lane, range).stream().map(file -> file.entry).toList()))
            .toList();
    return new Split.Work(
        schema,
        view.projection.columns,
        view.yieldsDead,
        layers,
        List.of(range),
        layout,
        lane,
        lane + 1,
        true);
  }

  /** A layer's files that may have keys of the range for one of the result's lanes. */
  private List<OpenFile> files(OpenLayer open, int lane, KeyRange range) {
    Lanes feeding = new Lanes(lane, 1, SparkHash.commonPeriod(open.layer.layout(), layout));
    return open.layer.touched(keys, range, feeding).stream()
        .flatMap(List::stream)
        .map(position -> open.files[position])
        .toList();
  }
}
