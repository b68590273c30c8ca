package cistern.read;

import cistern.Column;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.Bytes;
import cistern.internal.Parallel;
import cistern.internal.format.Extent;
import cistern.internal.format.Filter;
import cistern.internal.format.Names;
import cistern.internal.format.Node;
import cistern.internal.key.Keys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Fetches the first blocks of many ranges at once, so that they need not wait in turn. It only
 * makes reads of its view faster: they fetch for themselves whatever it has not.
 */
final class Prefetcher {
  // The bounds of one round.
  private static final int VISITS = 32_768;
  private static final int LEAVES = 512;
  private static final int BLOCK_BYTES = 16 << 20;

  /** The most of one range in one lane, and of one request. */
  private static final int STRETCH_BYTES = 1 << 20;

  /** A request costs more than to pass over so many blocks. */
  private static final int GAP_BLOCKS = 2;

  private record Place(String writeId, OpenFile file) {}

  /** Where a range, by its position, starts in one lane. */
  private record Visit(int range, Place place) {}

  private record LeafOf(OpenFile file, int leaf) {}

  private record Stretch(Place place, int offset, int end) {}

  final View view;
  private final Keys keys;
  private final FetchedStore fetched;

  Prefetcher(
      Store store, Schema schema, List<Layer> layers, List<Column> columns, boolean yieldsDead) {
    keys = new Keys(schema);
    fetched = new FetchedStore(store);
    // A mapping lasts until it is collected, and a machine runs thousands of tasks.
    List<OpenLayer> open =
        layers.stream().map(layer -> new OpenLayer(fetched, layer, Map.of(), false)).toList();
    view = new View(keys, open, columns, yieldsDead);
  }

  /** The same ranges, each of which has been fetched by the time that it is taken. */
  Iterable<KeyRange> ahead(List<KeyRange> ranges) {
    return () ->
        new Iterator<>() {
          private int taken;
          private int ready = ranges.size() == 1 ? 1 : 0;

          @Override
          public boolean hasNext() {
            return taken < ranges.size();
          }

          @Override
          public KeyRange next() {
            if (taken == ready) {
              ready += fetch(ranges.subList(taken, ranges.size()));
            }
            return ranges.get(taken++);
          }
        };
  }

  /** Drops the last round's blocks, and fetches those of one range or more. Returns how many. */
  int fetch(List<KeyRange> ranges) {
    fetched.forget();
    List<Visit> visits = new ArrayList<>();
    int count = 0;
    while (count < ranges.size() && visits.size() < VISITS) {
      addVisits(count, ranges.get(count), visits);
      count++;
    }
    Parallel.map(
        visits.stream().map(visit -> visit.place.file).distinct().toList(), OpenFile::root);

    List<LeafOf> leaves = new ArrayList<>();
    Set<LeafOf> distinct = new HashSet<>();
    while (leaves.size() < visits.size() && distinct.size() < LEAVES) {
      Visit visit = visits.get(leaves.size());
      OpenFile file = visit.place.file;
      LeafOf leaf = new LeafOf(file, firstChild(file.root(), ranges.get(visit.range)));
      leaves.add(leaf);
      distinct.add(leaf);
    }
    Map<LeafOf, Node> nodes = load(List.copyOf(distinct));

    Map<Place, SortedMap<Integer, Extent>> blocks = new LinkedHashMap<>();
    int planned = 0;
    for (long bytes = 0; planned < leaves.size() && bytes < BLOCK_BYTES; planned++) {
      Visit visit = visits.get(planned);
      bytes +=
          addBlocks(
              nodes.get(leaves.get(planned)),
              ranges.get(visit.range),
              blocks.computeIfAbsent(visit.place, same -> new TreeMap<>()));
    }
    List<Stretch> stretches = new ArrayList<>();
    blocks.forEach((place, extents) -> addStretches(place, extents.values(), stretches));
    Parallel.map(stretches, this::load);
    return planned == visits.size() ? count : Math.max(1, visits.get(planned).range);
  }

  private void addVisits(int position, KeyRange range, List<Visit> visits) {
    for (OpenLayer open : view.layers) {
      for (List<Integer> lane : open.layer.touched(keys, range, Lanes.ALL)) {
        visits.add(new Visit(position, new Place(open.layer.writeId(), open.files[lane.get(0)])));
      }
    }
  }

  private static int firstChild(Node node, KeyRange range) {
    int child = node.lastKeys().search(range.start().prefix(), range.start().after());
    return Math.min(child, node.children() - 1);
  }

  private static Map<LeafOf, Node> load(List<LeafOf> leaves) {
    List<Node> loaded = Parallel.map(leaves, each -> each.file.leaf(each.leaf).node());
    Map<LeafOf, Node> nodes = new LinkedHashMap<>();
    for (int i = 0; i < leaves.size(); i++) {
      nodes.put(leaves.get(i), loaded.get(i));
    }
    return nodes;
  }

  /**
   * Adds a leaf's first blocks in a range, by offset, and returns the size of those that are new.
   */
  private long addBlocks(Node leaf, KeyRange range, Map<Integer, Extent> blocks) {
    Cells partitionKey = range.partitionKey(keys);
    if (partitionKey != null && !leaf.mayHave(Filter.hash(keys, partitionKey, new Bytes()))) {
      return 0;
    }
    int first = firstChild(leaf, range);
    // The block whose last key is the first beyond the range may still start within it.
    int last = leaf.lastKeys().search(range.end().prefix(), range.end().after());
    long added = 0;
    for (int i = first; i <= Math.min(last, leaf.children() - 1); i++) {
      Extent block = leaf.extent(i);
      if (block.offset() - leaf.offset(first) >= STRETCH_BYTES) {
        break;
      }
      added += blocks.put(block.offset(), block) == null ? block.length() : 0;
    }
    return added;
  }

  private static void addStretches(Place place, Iterable<Extent> blocks, List<Stretch> stretches) {
    Stretch last = null;
    for (Extent block : blocks) {
      if (last != null
          && block.offset() - last.end <= GAP_BLOCKS * (long) block.length()
          && block.end() - last.offset <= STRETCH_BYTES) {
        last = new Stretch(place, last.offset, block.end());
        stretches.set(stretches.size() - 1, last);
      } else {
        last = new Stretch(place, block.offset(), block.end());
        stretches.add(last);
      }
    }
  }

  private Stretch load(Stretch stretch) {
    OpenFile file = stretch.place.file;
    fetched.keep(
        Names.inWrite(stretch.place.writeId, file.entry.name()),
        stretch.offset,
        file.read(stretch.offset, stretch.end - stretch.offset));
    return stretch;
  }
}
