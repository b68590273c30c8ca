package cistern.read;

import static cistern.CisternException.Reason.CLOSED;

import cistern.cell.Cells;
import cistern.internal.Errors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Rows, read as they are asked for, by one thread. It has one iterator, which ends with an
 * exception if anything cannot be read.
 */
public final class Scan implements Iterable<Row>, AutoCloseable {
  private static final int READ_AHEAD_BYTES = 16 << 20;

  private record Lane(int layer, List<OpenFile> files) {}

  private final View view;
  private final Iterator<KeyRange> ranges;
  private final @Nullable Predicate<Cells> share;
  private final boolean ordered;

  private @Nullable KeyRange range;
  private Iterator<List<Lane>> merges = Collections.emptyIterator();
  private @Nullable Merge merge;
  private @Nullable Row next;
  private boolean open = true;

  /** {@code share}, if there is one, chooses among the keys. */
  Scan(View view, List<KeyRange> ranges, @Nullable Predicate<Cells> share, boolean ordered) {
    this.view = view;
    this.ranges = ranges.iterator();
    this.share = share;
    this.ordered = ordered;
  }

  @Override
  public Iterator<Row> iterator() {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        if (!open) {
          throw Errors.of(CLOSED, "the scan has failed or been closed");
        }
        if (next == null) {
          // After a failure the cursors have lost their places, and must not seem to have ended.
          open = false;
          next = read();
          open = true;
        }
        return next != null;
      }

      @Override
      public Row next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        Row row = next;
        next = null;
        return row;
      }
    };
  }

  @Override
  public void close() {
    open = false;
    merge = null;
  }

  private @Nullable Row read() {
    while (true) {
      Row row = merge == null ? null : merge.next();
      if (row != null) {
        return row;
      }
      merge = null;
      if (merges.hasNext()) {
        merge = start(merges.next(), range);
      } else if (ranges.hasNext()) {
        range = ranges.next();
        merges = plan(range).iterator();
      } else {
        return null;
      }
    }
  }

  /** The lanes of one layer share no key, so they are merged only to put them in order. */
  private List<List<Lane>> plan(KeyRange range) {
    List<Lane> lanes = new ArrayList<>();
    for (int i = 0; i < view.layers.size() && !range.isEmpty(view.keys); i++) {
      OpenLayer layer = view.layers.get(i);
      for (List<Integer> lane : layer.layer.touched(view.keys, range, Lanes.ALL)) {
        lanes.add(new Lane(i, lane.stream().map(position -> layer.files[position]).toList()));
      }
    }
    boolean apart = !ordered && lanes.stream().map(Lane::layer).distinct().count() == 1;
    return apart ? lanes.stream().map(List::of).toList() : List.of(lanes);
  }

  private Merge start(List<Lane> lanes, KeyRange range) {
    Predicate<Cells> keeps = share;
    if (!range.limits().isEmpty()) {
      Predicate<Cells> allowed = key -> range.limitsAllow(view.keys, key);
      keeps = share == null ? allowed : share.and(allowed);
    }
    return new Merge(
        view,
        lanes.stream()
            .map(
                lane ->
                    new Cursor(
                        view, lane.layer, lane.files, range, READ_AHEAD_BYTES / lanes.size()))
            .toList(),
        keeps);
  }
}
