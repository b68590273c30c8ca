package cistern.internal;

import cistern.CisternException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Overlaps calls that wait for the store. The caller works too, and each thread that finds work
 * left calls in two more, so calls that turn out to be quick are done before many have started.
 */
public final class Parallel<T, R> {
  private static final int CALLS_AT_ONCE = 64;
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "cistern-io");
            thread.setDaemon(true);
            return thread;
          });

  private final List<T> inputs;
  private final Function<T, R> call;
  private final AtomicReferenceArray<R> results;
  private final AtomicInteger claimed = new AtomicInteger();
  private final AtomicInteger unfinished;
  private final AtomicInteger threads = new AtomicInteger(1);
  private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

  private Parallel(List<T> inputs, Function<T, R> call) {
    this.inputs = inputs;
    this.call = call;
    results = new AtomicReferenceArray<>(inputs.size());
    unfinished = new AtomicInteger(inputs.size());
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

  private List<R> run() {
    work();
    try {
      ended.get();
    } catch (InterruptedException e) {
      ended.cancel(false);
      Thread.currentThread().interrupt();
      throw new CisternException(CisternException.Reason.STORE, "interrupted while waiting", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) e.getCause();
    }
    return IntStream.range(0, inputs.size()).mapToObj(results::get).toList();
  }

  private void work() {
    try {
      recruit();
      recruit();
      for (int i; !ended.isDone() && (i = claimed.getAndIncrement()) < inputs.size(); ) {
        results.set(i, call.apply(inputs.get(i)));
        if (unfinished.decrementAndGet() == 0) {
          ended.complete(null);
        }
      }
    } catch (Throwable e) {
      ended.completeExceptionally(e);
    }
  }

  private void recruit() {
    if (claimed.get() + 1 < inputs.size()
        && threads.incrementAndGet() <= Math.min(CALLS_AT_ONCE, inputs.size())) {
      THREADS.execute(this::work);
    }
  }
}
