package cistern.write;

import cistern.Store;
import java.util.List;
import java.util.function.Consumer;

/**
 * Runs the tasks of a {@link Compaction}, of an incremental rebuild and of a rebuild's guards, on
 * any threads or machines.
 */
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

  /** Gives one result of each task, in any order. By default the calling thread runs them. */
  default List<SurveyTask.Result> survey(Store store, List<SurveyTask> tasks) {
    return tasks.stream().map(task -> task.run(store)).toList();
  }

  /**
   * How many tasks {@link #survey} is given at a time. It gets no more once the answer is known.
   */
  default int tasksAtOnce() {
    return 1;
  }

  /** About how much one task is to write, or in a survey to read. */
  default long taskBytes() {
    return 128 << 20;
  }
}
