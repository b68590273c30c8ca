package cistern.write;

import cistern.Store;
import java.util.List;
import java.util.function.Consumer;

/** Runs the tasks of a {@link Compaction}, on any threads or machines. */
public interface Workers {
  /** The calling thread alone. */
  static Workers here(Store store) {
    return (tasks, done) -> tasks.forEach(task -> done.accept(task.run(store)));
  }

  /**
   * Runs each task, any number of times, and gives {@code done} one result of each, on the calling
   * thread. If it throws a {@link cistern.CisternException}, the files of the results so far are
   * deleted.
   */
  void run(List<MergeTask> tasks, Consumer<MergeTask.Result> done);

  /** About how much one task is to write. */
  default long taskBytes() {
    return 128 << 20;
  }
}
