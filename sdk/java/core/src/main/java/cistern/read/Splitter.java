package cistern.read;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.Parallel;
import cistern.internal.format.DataFile;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Divides a scan along the files of its largest layer, the lead: small lanes go together, and a
 * large one is cut by key. Each split also reads what it overlaps of the other layers.
 */
final class Splitter {
  /** What it takes to read a little of a file: its root, a leaf and a block. */
  private static final int VISIT_BYTES = 128 << 10;

  private static final int ANY_LANE = -1;

  private final Schema schema;
  private final View view;
  private final Keys keys;
  private final List<KeyRange> ranges;
  private final long target;

  private final OpenLayer lead;

  /** The ranges by the one lane of the lead that each lies in, or under {@link #ANY_LANE}. */
  private final NavigableMap<Integer, List<KeyRange>> byLane;

  private final List<Split> splits = new ArrayList<>();

  private Splitter(Schema schema, View view, List<KeyRange> ranges, long target) {
    this.schema = schema;
    this.view = view;
    this.ranges = ranges;
    this.target = target;
    keys = view.keys;
    lead =
        Collections.max(
            view.layers,
            Comparator.comparingLong(open -> bytes(needed(open.layer, ranges, Lanes.ALL))));
    byLane = ranges.stream().collect(groupingBy(this::laneOf, TreeMap::new, toList()));
  }

  static List<Split> split(Schema schema, View view, List<KeyRange> ranges, long targetBytes) {
    ranges.forEach(KeyRange::requireDivisible);
    Splitter splitter = new Splitter(schema, view, ranges, targetBytes);
    splitter.groupLanes();
    return splitter.splits;
  }

  private void groupLanes() {
    List<List<OpenFile>> lanes =
        IntStream.range(0, lead.layer.lanes())
            .<List<OpenFile>>mapToObj(lane -> new ArrayList<>())
            .toList();
    List<OpenFile> files =
        positions(lead.layer, ranges, Lanes.ALL).stream().mapToObj(i -> lead.files[i]).toList();
    files.forEach(file -> lanes.get(lead.layer.laneOf(file.entry)).add(file));
    Parallel.map(files.stream().filter(this::isFarTooLarge).toList(), OpenFile::root);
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
      Node root = isFarTooLarge(file) ? file.root() : null;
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

  private boolean isFarTooLarge(OpenFile file) {
    return file.entry.size() / 3 > target;
  }

  private void add(int firstLane, int endLane, List<Bound> cuts) {
    List<KeyRange> inLanes = new ArrayList<>(byLane.getOrDefault(ANY_LANE, List.of()));
    byLane.subMap(firstLane, endLane).values().forEach(inLanes::addAll);
    for (List<KeyRange> share : divide(inLanes, cuts)) {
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

  /** The parts of the ranges between each cut and the next, where there are any. */
  private Collection<List<KeyRange>> divide(List<KeyRange> whole, List<Bound> cuts) {
    Map<Integer, List<KeyRange>> shares = new TreeMap<>();
    for (KeyRange range : whole) {
      int start = count(cuts, cut -> !range.start().precedes(keys, cut));
      for (int i = start; i < cuts.size(); i++) {
        KeyRange part = range.within(keys, cuts.get(i - 1), cuts.get(i));
        if (part.isEmpty(keys)) {
          break;
        }
        shares.computeIfAbsent(i, same -> new ArrayList<>()).add(part);
      }
    }
    return shares.values();
  }

  private int laneOf(KeyRange range) {
    Cells partitionKey = range.partitionKey(keys);
    return partitionKey == null ? ANY_LANE : lead.layer.laneOf(keys, partitionKey);
  }

  private Split.Work work(List<KeyRange> share, int firstLane, int endLane) {
    List<Layer> layers = new ArrayList<>();
    for (OpenLayer open : view.layers) {
      Layer layer = open.layer;
      int period = SparkHash.commonPeriod(layer.layout(), lead.layer.layout());
      layers.add(
          layer.with(needed(layer, share, new Lanes(firstLane, endLane - firstLane, period))));
    }
    return new Split.Work(
        schema,
        view.projection.columns,
        view.yieldsDead,
        layers,
        share,
        lead.layer.layout(),
        firstLane,
        endLane,
        false);
  }

  /** One split's part of a file, taking the file to be spread evenly over those that it spans. */
  private long cost(DataFile file, List<Bound> cuts) {
    int spanned =
        1
            + count(cuts, cut -> cut.precedes(keys, file.last()))
            - count(cuts, cut -> cut.precedes(keys, file.first()));
    return Math.min(file.size(), (long) file.size() / spanned + VISIT_BYTES);
  }

  /** How many cuts pass a test that only the first so many do. */
  private static int count(List<Bound> cuts, Predicate<Bound> early) {
    return -1 - Collections.binarySearch(cuts, null, (cut, none) -> early.test(cut) ? -1 : 1);
  }

  private List<DataFile> needed(Layer layer, List<KeyRange> share, Lanes lanes) {
    return positions(layer, share, lanes).stream().mapToObj(layer.files()::get).toList();
  }

  private BitSet positions(Layer layer, List<KeyRange> share, Lanes lanes) {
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
