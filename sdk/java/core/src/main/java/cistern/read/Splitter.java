package cistern.read;

import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.format.DataFile;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Divides a scan along the files of its largest layer, the lead: small lanes go together, and a
 * large one is cut by key. Each split also reads what it overlaps of the other layers.
 */
final class Splitter {
  /** What it takes to read a little of a file: its root, a leaf and a block. */
  private static final int VISIT_BYTES = 128 << 10;

  private final Schema schema;
  private final View view;
  private final Keys keys;
  private final List<KeyRange> ranges;
  private final long target;
  private final int leadPosition;
  private final OpenLayer lead;
  private final List<Split> splits = new ArrayList<>();

  private Splitter(Schema schema, View view, List<KeyRange> ranges, long target) {
    this.schema = schema;
    this.view = view;
    this.ranges = ranges;
    this.target = target;
    keys = view.keys;
    leadPosition =
        IntStream.range(0, view.layers.size())
            .boxed()
            .max(Comparator.comparingLong(i -> bytes(needed(layer(i), ranges, any -> true))))
            .orElseThrow();
    lead = view.layers.get(leadPosition);
  }

  static List<Split> split(Schema schema, View view, List<KeyRange> ranges, long targetBytes) {
    Splitter splitter = new Splitter(schema, view, ranges, targetBytes);
    splitter.groupLanes();
    return splitter.splits;
  }

  private void groupLanes() {
    List<List<OpenFile>> lanes =
        IntStream.range(0, lead.layer.lanes())
            .<List<OpenFile>>mapToObj(lane -> new ArrayList<>())
            .toList();
    positions(lead.layer, ranges, any -> true).stream()
        .mapToObj(position -> lead.files[position])
        .forEach(file -> lanes.get(lead.layer.laneOf(file.entry)).add(file));
    int first = 0;
    long grouped = 0;
    for (int lane = 0; lane < lanes.size(); lane++) {
      long size = lanes.get(lane).stream().mapToLong(file -> file.entry.size()).sum();
      if (lane > first && grouped + size > target) {
        add(first, lane, List.of(Bound.FIRST, Bound.LAST));
        first = lane;
        grouped = 0;
      }
      grouped += size;
      if (grouped > target || lane == lanes.size() - 1) {
        add(first, lane + 1, cuts(lanes.get(lane)));
        first = lane + 1;
        grouped = 0;
      }
    }
  }

  /** Where to cut a lane: between files, and between the leaves of any that is far too large. */
  private List<Bound> cuts(List<OpenFile> lane) {
    List<Bound> cuts = new ArrayList<>(List.of(Bound.FIRST));
    long since = 0;
    Cells last = null;
    for (OpenFile file : lane) {
      Node root = file.entry.size() / 3 > target ? file.root() : null;
      int offset = 0;
      for (int piece = 0; piece < (root == null ? 1 : root.children()); piece++) {
        int end = root == null ? file.entry.size() : root.extent(piece).end();
        if (last != null && since + (end - offset) > target) {
          cuts.add(new Bound(last, true));
          since = 0;
        }
        since += end - offset;
        offset = end;
        last = root == null ? file.entry.last() : new Cells(keys.size());
        if (root != null) {
          root.lastKeys().readKey(piece, last);
        }
      }
    }
    cuts.add(Bound.LAST);
    return cuts;
  }

  private void add(int firstLane, int endLane, List<Bound> cuts) {
    List<KeyRange> inLanes =
        ranges.stream().filter(range -> mayBeIn(range, firstLane, endLane)).toList();
    for (int i = 1; i < cuts.size(); i++) {
      Bound from = cuts.get(i - 1);
      Bound to = cuts.get(i);
      List<KeyRange> share =
          inLanes.stream()
              .map(range -> range.within(keys, from, to))
              .filter(range -> !range.isEmpty(keys))
              .toList();
      long bytes =
          work(share, firstLane, endLane).layers().stream()
              .flatMap(layer -> layer.files().stream())
              .mapToLong(file -> cost(file, cuts))
              .sum();
      if (bytes > 0) {
        splits.add(new Split(() -> work(share, firstLane, endLane), bytes));
      }
    }
  }

  private boolean mayBeIn(KeyRange range, int firstLane, int endLane) {
    Cells partitionKey = range.partitionKey(keys);
    int lane = partitionKey == null ? firstLane : lead.layer.laneOf(keys, partitionKey);
    return firstLane <= lane && lane < endLane;
  }

  private Split.Work work(List<KeyRange> share, int firstLane, int endLane) {
    List<Layer> layers = new ArrayList<>();
    for (int i = 0; i < view.layers.size(); i++) {
      Layer layer = layer(i);
      // Under one hash, a key's two lanes agree modulo any divisor of the two counts.
      int divisor =
          layer.layout().partitioner() == lead.layer.layout().partitioner()
              ? BigInteger.valueOf(layer.lanes())
                  .gcd(BigInteger.valueOf(lead.layer.lanes()))
                  .intValue()
              : 1;
      List<DataFile> files =
          needed(
              layer, share, lane -> Math.floorMod(lane - firstLane, divisor) < endLane - firstLane);
      layers.add(new Layer(layer.writeId(), layer.schema(), layer.layout(), files));
    }
    return new Split.Work(
        schema,
        view.projection.columns,
        view.yieldsDead,
        layers,
        share,
        leadPosition,
        firstLane,
        endLane);
  }

  /** One split's part of a file, taking the file to be spread evenly over those that it spans. */
  private long cost(DataFile file, List<Bound> cuts) {
    int spanned = 1 + cutsBefore(cuts, file.last()) - cutsBefore(cuts, file.first());
    return Math.min(file.size(), (long) file.size() / spanned + VISIT_BYTES);
  }

  private int cutsBefore(List<Bound> cuts, Cells key) {
    return -1
        - Collections.binarySearch(cuts, null, (cut, none) -> cut.precedes(keys, key) ? -1 : 1);
  }

  private Layer layer(int position) {
    return view.layers.get(position).layer;
  }

  private List<DataFile> needed(Layer layer, List<KeyRange> share, Predicate<Integer> lanes) {
    return positions(layer, share, lanes).stream().mapToObj(layer.files()::get).toList();
  }

  private BitSet positions(Layer layer, List<KeyRange> share, Predicate<Integer> lanes) {
    BitSet positions = new BitSet();
    for (KeyRange range : share) {
      layer.touched(keys, range, lanes).forEach(lane -> lane.forEach(positions::set));
    }
    return positions;
  }

  private static long bytes(List<DataFile> files) {
    return files.stream().mapToLong(DataFile::size).sum();
  }
}
