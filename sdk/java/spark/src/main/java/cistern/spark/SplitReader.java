package cistern.spark;

import cistern.Store;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Split;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.InputMetrics;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** Reads one task's splits in turn, and counts the rows and bytes in its metrics. */
final class SplitReader implements Iterator<Row> {
  private final TaskContext task = TaskContext.get();
  private final InputMetrics metrics = task.taskMetrics().inputMetrics();
  private final Store store;
  private final Iterator<Split> splits;
  private @Nullable Scan scan;
  private Iterator<Row> rows = Collections.emptyIterator();

  /** Spark may be set to send an RDD's elements by Kryo, which cannot make records. */
  static byte[] pack(List<Split> splits) {
    return SerializationUtils.serialize(splits.toArray(Split[]::new));
  }

  SplitReader(Location.Shipped location, byte[] packed) throws IOException, ClassNotFoundException {
    // Made here, the stream finds classes where this one is, and not only among Spark's own.
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(packed))) {
      splits = List.of((Split[]) in.readObject()).iterator();
    }
    store = new MeteredStore(location.store(), metrics);
    task.addTaskCompletionListener((TaskCompletionListener) ended -> closeScan());
  }

  @Override
  public boolean hasNext() {
    task.killTaskIfInterrupted();
    while (!rows.hasNext()) {
      closeScan();
      if (!splits.hasNext()) {
        return false;
      }
      scan = splits.next().open(store);
      rows = scan.iterator();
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

  private void closeScan() {
    rows = Collections.emptyIterator();
    if (scan != null) {
      scan.close();
      scan = null;
    }
  }
}
