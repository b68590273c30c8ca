package cistern.write;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.DUPLICATE_KEY;
import static cistern.internal.Errors.invalid;

import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.Errors;
import cistern.internal.format.BlockCutter;
import cistern.internal.key.Keys;
import org.jspecify.annotations.Nullable;

/**
 * Streams one partition's rows into files, in a few megabytes of memory. It is for one thread.
 * After any failure it can only be closed.
 */
public final class PartitionWriter implements AutoCloseable {
  private final Plan plan;
  private final int partition;
  private final RowCheck check;
  private final Keys keys;
  private final PartitionFiles files;
  private final BlockCutter blocks;
  private final @Nullable Comparison comparison;
  private final Cells storedRow;
  private final Cells storedKey;
  private final Cells previous;
  private boolean empty = true;
  private boolean usable = true;
  private boolean finished;

  PartitionWriter(Plan plan, Store store, int partition) {
    this.plan = plan;
    this.partition = partition;
    check = plan.check();
    keys = check.keys;
    comparison = plan.comparedVersion == 0 ? null : new Comparison(plan, store, partition);
    // A comparison stores its own files. These then only measure what a fresh build would be.
    files = new PartitionFiles(plan, comparison == null ? store : null, partition);
    blocks = new BlockCutter(check.shape, keys, plan.layout, files::add);
    storedRow = new Cells(plan.schema.columns().size());
    storedKey = new Cells(keys.size());
    previous = new Cells(keys.size());
  }

  /**
   * Copies a row, whose cells are in the schema's order. Keys must ascend, and belong to this
   * partition. In a delete, only the key's cells are read.
   */
  public void add(Cells row) {
    add(row, plan.deletes);
  }

  void add(Cells row, boolean dead) {
    enter();
    Cells stored = dead ? storedKey : storedRow;
    int bytes = check.copy(row, stored);
    int differs = empty ? 0 : firstDifference(stored);
    if (differs < keys.size()) {
      boolean newPartitionKey = differs < keys.partitionKey();
      if (newPartitionKey && !plan.isByRange()) {
        checkPartition(stored);
      }
      blocks.add(stored, bytes, dead, newPartitionKey);
      remember(stored, differs);
      if (comparison != null) {
        comparison.add(stored, bytes);
      }
    } else if (plan.onDuplicate == Duplicates.LAST) {
      blocks.dropLast();
      blocks.add(stored, bytes, dead, false);
      if (comparison != null) {
        comparison.replaceLast(stored, bytes);
      }
    } else if (plan.onDuplicate == Duplicates.FAIL) {
      throw Errors.of(DUPLICATE_KEY, "the key %s is there twice", keys.describe(stored));
    }
    usable = true;
  }

  /** Makes the files durable. They are in no table until {@link Write#finish} is given the part. */
  public Part finish() {
    enter();
    blocks.finish();
    Part part = new Part(plan.writeId, partition, files.finish(), check.valueCounts(blocks), null);
    if (comparison != null) {
      part = comparison.finish(part);
    }
    finished = true;
    return part;
  }

  /** Deletes what it wrote, unless it has finished. */
  @Override
  public void close() {
    usable = false;
    if (!finished) {
      files.discard();
      if (comparison != null) {
        comparison.discard();
      }
    }
  }

  private void enter() {
    if (!usable) {
      throw Errors.of(CLOSED, "the partition's writer has failed, finished or been closed");
    }
    usable = false;
  }

  /** The first key column in which the row is above the one before. */
  private int firstDifference(Cells stored) {
    for (int i = 0; i < keys.size(); i++) {
      int order = keys.compareColumn(stored, previous, i);
      if (order < 0) {
        throw invalid(
            "the key %s comes after %s, out of order",
            keys.describe(stored), keys.describe(previous));
      } else if (order > 0) {
        return i;
      }
    }
    return keys.size();
  }

  private void checkPartition(Cells stored) {
    int own = check.partitionOf(stored);
    if (own != partition) {
      throw invalid(
          "the key %s belongs in partition %d, not %d", keys.describe(stored), own, partition);
    }
  }

  private void remember(Cells stored, int from) {
    for (int i = from; i < keys.size(); i++) {
      keys.copyColumn(stored, previous, i);
      if (!keys.column(i).storedAsInteger()) {
        // The caller may reuse its array.
        previous.setString(i, previous.string(i).clone());
      }
    }
    empty = false;
  }
}
