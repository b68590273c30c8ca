package cistern.write;

import cistern.Store;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Slices;
import cistern.read.Split;
import java.io.Serializable;

/** One share of a {@link Compaction}. It streams, and needs nothing of any other. */
public final class MergeTask implements Serializable {
  private static final long serialVersionUID = 1;

  /** What one attempt at a task wrote. */
  public record Result(int task, Part part) implements Serializable {}

  private final int number;
  private final Plan plan;
  private final int partition;
  private final Split split;
  private final boolean dropsDead;

  MergeTask(int number, Plan plan, Slices.Slice slice, boolean dropsDead) {
    this.number = number;
    this.plan = plan;
    this.partition = slice.partition();
    this.split = slice.split();
    this.dropsDead = dropsDead;
  }

  /** Attempts never share a file, so any number may run. */
  public Result run(Store store) {
    try (Scan records = split.open(store);
        PartitionWriter writer = plan.open(store, partition)) {
      for (Row record : records) {
        if (!(dropsDead && record.isDead())) {
          writer.add(record.cells(), record.isDead());
        }
      }
      return new Result(number, writer.finish());
    }
  }
}
