package cistern.read;

import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/** The threads that complete a table's futures, and so run their callbacks. */
final class Callbacks extends ForkJoinPool {
  private static final int THREADS = Math.max(8, Runtime.getRuntime().availableProcessors());

  /** The pool adds a thread for each callback that joins a future. Past this, the join throws. */
  private static final int SPARE_THREADS = 256;

  Callbacks() {
    super(
        THREADS,
        Callbacks::newThread,
        null,
        true,
        0,
        THREADS + SPARE_THREADS,
        1,
        null,
        1,
        TimeUnit.MINUTES);
  }

  /** Runs the task on this thread if the pool is closed, or cannot start one of its own. */
  void run(Runnable task) {
    try {
      execute(task);
    } catch (RejectedExecutionException closed) {
      task.run();
    } catch (OutOfMemoryError noThread) {
      // The task is in a queue, and the pool wakes nobody for those that are put behind it.
      for (ForkJoinTask<?> left = pollSubmission(); left != null; left = pollSubmission()) {
        left.quietlyInvoke();
      }
    }
  }

  private static ForkJoinWorkerThread newThread(ForkJoinPool pool) {
    ForkJoinWorkerThread thread = new ForkJoinWorkerThread(pool) {};
    thread.setName("cistern-callback");
    return thread;
  }
}
