package cistern.read;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.internal.Errors.invalid;

import cistern.Column;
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
 * Rows, read as they are asked for, by one thread: one at a time from its one iterator, or in
 * batches. It ends with an exception if anything cannot be read.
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

  /** How many more rows the range's limit allows. */
  private long allowed;

  private boolean open = true;

  /** {@code share}, if there is one, chooses among the keys. */
  Scan(View view, Iterable<KeyRange> ranges, @Nullable Predicate<Cells> share, boolean ordered) {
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
        begin();
        boolean found = span() > 0;
        open = true;
        return found;
      }

      @Override
      public Row next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        begin();
        Row row = merge.leader().decode();
        pass(1);
        open = true;
        return row;
      }
    };
  }

  /** The columns of its rows, and so of a batch for it. */
  public List<Column> columns() {
    return view.projection.columns;
  }

  /**
   * Replaces a batch's rows by the next ones, and returns false if there are none. It is several
   * times as fast as the iterator. The batch must have the scan's columns.
   */
  public boolean next(RowBatch batch) {
    if (!batch.columns().equals(columns())) {
      throw invalid("the scan has the columns %s, but the batch %s", columns(), batch.columns());
    } else if (view.yieldsDead) {
      throw invalid("a batch cannot have dead keys: read records one at a time");
    }
    begin();
    batch.clear();
    while (!batch.isFull()) {
      int span = span();
      if (span == 0) {
        break;
      }
      pass(merge.leader().copyTo(batch, span));
    }
    open = true;
    return batch.rows() > 0;
  }

  @Override
  public void close() {
    open = false;
    merge = null;
  }

  /** After a failure the cursors have lost their places, so only a step that succeeds reopens. */
  private void begin() {
    if (!open) {
      throw Errors.of(CLOSED, "the scan has failed or been closed");
    }
    open = false;
  }

  /** How many of the next rows are neighbours in the merge's leader. It is 0 after the last. */
  private int span() {
    while (true) {
      int span = merge == null || allowed == 0 ? 0 : merge.span();
      if (span > 0) {
        return (int) Math.min(span, allowed);
      }
      merge = null;
      if (merges.hasNext()) {
        merge = start(merges.next(), range);
      } else if (ranges.hasNext()) {
        range = ranges.next();
        allowed = range.mostRows();
        merges = plan(range).iterator();
      } else {
        return 0;
      }
    }
  }

  private void pass(int rows) {
    merge.pass(rows);
    allowed -= rows;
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
    if (!range.betweens().isEmpty()) {
      Predicate<Cells> between = key -> range.betweensAllow(view.keys, key);
      keeps = share == null ? between : share.and(between);
    }
    return new Merge(
        view,
        range,
        lanes.stream()
            .map(
                lane ->
                    new Cursor(
                        view, lane.layer, lane.files, range, READ_AHEAD_BYTES / lanes.size()))
            .toList(),
        keeps);
  }
}
