package cistern.write;

import cistern.Store;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Slices;
import cistern.read.Split;
import java.io.Serializable;

/**
 * One share of a {@link Compaction}, or of what an incremental rebuild reads once it has its parts.
 * It streams, and needs nothing of any other.
 */
public final class MergeTask implements Serializable {
  private static final long serialVersionUID = 2;

  /** What one attempt at a task wrote. */
  public record Result(int task, Part part) implements Serializable {}

  /** What becomes of the records that it reads. */
  enum Mode {
    KEEP_DEAD,
    DROP_DEAD,
    /** Each row is written as a dead key. */
    MAKE_DEAD
  }

  private final int number;
  private final Plan plan;
  private final int partition;
  private final Split split;
  private final Mode mode;

  MergeTask(int number, Plan plan, Slices.Slice slice, Mode mode) {
    this.number = number;
    this.plan = plan;
    this.partition = slice.partition();
    this.split = slice.split();
    this.mode = mode;
  }

  /** Attempts never share a file, so any number may run. */
  public Result run(Store store) {
    try (Scan records = split.open(store);
        PartitionWriter writer = plan.open(store, partition)) {
      for (Row record : records) {
        if (mode == Mode.KEEP_DEAD || !record.isDead()) {
          writer.add(record.cells(), mode == Mode.MAKE_DEAD || record.isDead());
        }
      }
      return new Result(number, writer.finish());
    }
  }
}
