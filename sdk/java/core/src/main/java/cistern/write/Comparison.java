package cistern.write;

import cistern.CisternException;
import cistern.Column;
import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.format.BlockCutter;
import cistern.internal.key.Keys;
import cistern.read.Query;
import cistern.read.Row;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Merges one partition's new rows against the compared version's, and writes how they differ. It
 * answers for a whole hashed partition, but by range only for the keys from its first row to its
 * last, since it knows no bounds. {@link Gaps} has the rest. All rows here are in stored order.
 */
final class Comparison {
  private enum Verdict {
    ADDED,
    CHANGED,
    UNCHANGED
  }

  private final Plan plan;
  private final Store store;
  private final int partition;
  private final Keys keys;
  private final boolean[] isInteger;
  private final PartitionFiles files;
  private final BlockCutter blocks;
  private final long[] counts = new long[Verdict.values().length];

  /** Opened by the first new row. */
  private @Nullable Iterator<Row> oldRows;

  /** The first old row that is above every new one so far. */
  private @Nullable Cells ahead;

  /** The old row with the last new one's key, if there is one. */
  private @Nullable Cells matched;

  private Verdict verdict = Verdict.UNCHANGED;

  Comparison(Plan plan, Store store, int partition) {
    this.plan = plan;
    this.store = store;
    this.partition = partition;
    keys = plan.check().keys;
    List<Column> columns = plan.check().shape.columns();
    isInteger = new boolean[columns.size()];
    for (int i = 0; i < isInteger.length; i++) {
      isInteger[i] = columns.get(i).storedAsInteger();
    }
    files = new PartitionFiles(plan, store, partition);
    blocks = new BlockCutter(plan.check().shape, keys, plan.layout, files::add);
  }

  /** Takes a row whose key is above all those before it. */
  void add(Cells row, int bytes) {
    if (oldRows == null) {
      open(plan.isByRange() ? Query.all().from(keys.values(row)) : Query.all());
    }
    int order = 1;
    while (ahead != null && (order = keys.compare(ahead, row)) < 0) {
      addDeadKey(takeOldRow());
    }
    matched = order == 0 ? takeOldRow() : null;
    judge(row, bytes);
  }

  /** Takes a row in place of the last, which had the same key. */
  void replaceLast(Cells row, int bytes) {
    counts[verdict.ordinal()]--;
    if (verdict != Verdict.UNCHANGED) {
      blocks.dropLast();
    }
    judge(row, bytes);
  }

  /** {@code whole} is what a plain rebuild would have written. */
  Part finish(Part whole) {
    while (!plan.isByRange() && ahead != null) {
      addDeadKey(takeOldRow());
    }
    blocks.finish();
    Part.Compared found =
        new Part.Compared(
            whole, counts[Verdict.ADDED.ordinal()], counts[Verdict.CHANGED.ordinal()]);
    return new Part(
        plan.writeId, partition, files.finish(), plan.check().valueCounts(blocks), found);
  }

  void discard() {
    files.discard();
  }

  private void open(Query query) {
    try {
      oldRows = ComparedRows.read(plan, store, partition, query);
    } catch (CisternException e) {
      throw unreadable(e);
    }
    takeOldRow();
  }

  private Cells takeOldRow() {
    Cells taken = ahead;
    try {
      ahead = oldRows.hasNext() ? oldRows.next().cells() : null;
    } catch (CisternException e) {
      throw unreadable(e);
    }
    return taken;
  }

  private CisternException unreadable(CisternException cause) {
    return cause.at(
        "comparing with version " + plan.comparedVersion + ", which a plain rebuild need not read");
  }

  private void judge(Cells row, int bytes) {
    if (matched == null) {
      verdict = Verdict.ADDED;
    } else {
      verdict = hasSameValues(matched, row) ? Verdict.UNCHANGED : Verdict.CHANGED;
    }
    counts[verdict.ordinal()]++;
    if (verdict != Verdict.UNCHANGED) {
      blocks.add(row, bytes, false, true);
    }
  }

  private void addDeadKey(Cells row) {
    Cells key = keys.prefix(row, keys.size());
    blocks.add(key, keys.encode(key).length + Integer.BYTES * isInteger.length, true, true);
  }

  private boolean hasSameValues(Cells a, Cells b) {
    for (int i = keys.size(); i < isInteger.length; i++) {
      if (!hasSameValue(a, b, i)) {
        return false;
      }
    }
    return true;
  }

  /** A float is stored as its bits, so -0 is not 0, and a NaN is itself. */
  private boolean hasSameValue(Cells a, Cells b, int column) {
    if (a.isNull(column) || b.isNull(column)) {
      return a.isNull(column) == b.isNull(column);
    }
    return isInteger[column]
        ? a.integer(column) == b.integer(column)
        : Arrays.equals(a.string(column), b.string(column));
  }
}
