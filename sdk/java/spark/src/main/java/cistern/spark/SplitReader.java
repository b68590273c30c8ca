package cistern.spark;

import cistern.Store;
import cistern.read.Row;
import cistern.read.RowBatch;
import cistern.read.Scan;
import cistern.read.Split;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.InputMetrics;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Reads one task's splits in turn, by rows or by batches, and counts the rows in its metrics. */
final class SplitReader implements Iterator<Row> {
  private final TaskContext task = TaskContext.get();
  private final InputMetrics metrics = task.taskMetrics().inputMetrics();
  private final Store store;
  private final Iterator<Split> splits;
  private @Nullable Scan scan;
  private Iterator<Row> rows = Collections.emptyIterator();

  SplitReader(Location.Shipped location, Split[] splits) {
    this.splits = List.of(splits).iterator();
    store = location.store();
    task.addTaskCompletionListener((TaskCompletionListener) ended -> closeScan());
  }

  @Override
  public boolean hasNext() {
    task.killTaskIfInterrupted();
    while (!rows.hasNext()) {
      if (!openNextSplit()) {
        return false;
      }
    }
    return true;
  }

  @Override
  public Row next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    metrics.incRecordsRead(1);
    return rows.next();
  }

  /** Replaces a batch's rows by the next ones, and returns false if there are none. */
  boolean next(RowBatch batch) {
    task.killTaskIfInterrupted();
    while (scan == null || !scan.next(batch)) {
      if (!openNextSplit()) {
        return false;
      }
    }
    metrics.incRecordsRead(batch.rows());
    return true;
  }

  private boolean openNextSplit() {
    closeScan();
    if (!splits.hasNext()) {
      return false;
    }
    scan = splits.next().open(store);
    rows = scan.iterator();
    return true;
  }

  private void closeScan() {
    rows = Collections.emptyIterator();
    if (scan != null) {
      scan.close();
      scan = null;
    }
  }
}
