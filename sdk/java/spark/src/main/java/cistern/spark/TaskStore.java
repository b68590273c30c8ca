package cistern.spark;

import cistern.Store;
import cistern.write.Part;
import java.io.IOException;
import java.io.InputStream;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.InputMetrics;
import org.apache.spark.executor.OutputMetrics;
import org.jspecify.annotations.Nullable;

/**
 * Counts the bytes that a task reads from data files, maps none, and reads none once the task is
 * killed.
 */
record TaskStore(Store store, TaskContext task) implements Store {
  static void countOutput(TaskContext task, Part part) {
    OutputMetrics metrics = task.taskMetrics().outputMetrics();
    metrics.setRecordsWritten(part.rows());
    metrics.setBytesWritten(part.bytes());
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    task.killTaskIfInterrupted();
    store.read(name, offset, into);
    InputMetrics metrics = task.taskMetrics().inputMetrics();
    synchronized (metrics) {
      metrics.incBytesRead(into.length);
    }
  }

  @Override
  public InputStream open(String name) throws IOException {
    return store.open(name);
  }

  @Override
  public Upload create(String name) throws IOException {
    return store.create(name);
  }

  @Override
  public void delete(String name) throws IOException {
    store.delete(name);
  }

  @Override
  public void checkSwap() throws IOException {
    store.checkSwap();
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    return store.swapPointer(expected, replacement);
  }

  @Override
  public String toString() {
    return store.toString();
  }
}
