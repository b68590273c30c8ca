package cistern.internal;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Overlaps calls that wait for the store. The caller works too, and each thread that finds work
 * left calls in two more, so calls that turn out to be quick are done before many have started.
 *
 * <p>All callers share one bounded pool, which has no queue. A caller waits only for calls that are
 * already running, so a call may itself use this class, however full the pool is.
 */
public final class Parallel<T, R> {
  private static final int CALLS_AT_ONCE = 64;
  private static final int POOL_THREADS = 256;
  private static final ExecutorService POOL =
      new ThreadPoolExecutor(
          0,
          POOL_THREADS,
          1,
          TimeUnit.MINUTES,
          new SynchronousQueue<>(),
          Threads.daemons("cistern-io"));

  private final List<T> inputs;
  private final Function<T, R> call;
  private final AtomicReferenceArray<R> results;
  private final AtomicInteger claimed = new AtomicInteger();
  private final AtomicInteger unfinished;
  private final Semaphore vacancies;
  private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

  private Parallel(List<T> inputs, Function<T, R> call) {
    this.inputs = inputs;
    this.call = call;
    results = new AtomicReferenceArray<>(inputs.size());
    unfinished = new AtomicInteger(inputs.size());
    vacancies = new Semaphore(Math.min(CALLS_AT_ONCE, inputs.size()) - 1);
  }

  /**
   * Returns the results in order, or throws what one of the calls threw. After a failure no more
   * calls start, but those under way go on.
   */
  public static <T, R> List<R> map(List<T> inputs, Function<T, R> call) {
    return inputs.size() <= 1
        ? inputs.stream().map(call).toList()
        : new Parallel<>(inputs, call).run();
  }

  /** Makes two calls at once, on the terms of {@link #map}. */
  public static void both(Runnable first, Runnable second) {
    map(
        List.of(first, second),
        call -> {
          call.run();
          return call;
        });
  }

  private List<R> run() {
    work();
    try {
      Threads.await(ended);
    } finally {
      // After an interrupt, no more calls start.
      ended.cancel(false);
    }
    return IntStream.range(0, inputs.size()).mapToObj(results::get).toList();
  }

  private void work() {
    try {
      int recruited = 0;
      while (!ended.isDone()) {
        // A pool that was full may have a thread to spare by the next call.
        while (recruited < 2 && recruit()) {
          recruited++;
        }
        int i = claimed.getAndIncrement();
        if (i >= inputs.size()) {
          return;
        }
        results.set(i, call.apply(inputs.get(i)));
        if (unfinished.decrementAndGet() == 0) {
          ended.complete(null);
        }
      }
    } catch (Throwable e) {
      ended.completeExceptionally(e);
    }
  }

  /** Calls in one more thread, if there is work for it and one to spare. */
  private boolean recruit() {
    if (claimed.get() + 1 >= inputs.size() || !vacancies.tryAcquire()) {
      return false;
    }
    try {
      POOL.execute(this::work);
      return true;
    } catch (RejectedExecutionException poolIsFull) {
      vacancies.release();
      return false;
    }
  }
}
