package cistern.internal;

import cistern.CisternException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Overlaps calls that wait for the store. */
public final class Parallel {
  private static final int CALLS_AT_ONCE = 64;
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "cistern-io");
            thread.setDaemon(true);
            return thread;
          });

  private Parallel() {}

  /** Returns the results in order, or throws what one of the calls threw. */
  public static <T, R> List<R> map(List<T> inputs, Function<T, R> call) {
    if (inputs.size() <= 1) {
      return inputs.stream().map(call).toList();
    }
    AtomicReferenceArray<R> results = new AtomicReferenceArray<>(inputs.size());
    AtomicInteger next = new AtomicInteger();
    Runnable worker =
        () -> {
          try {
            for (int i; (i = next.getAndIncrement()) < inputs.size(); ) {
              results.set(i, call.apply(inputs.get(i)));
            }
          } finally {
            next.set(inputs.size());
          }
        };
    List<Future<?>> workers = new ArrayList<>();
    while (workers.size() < Math.min(CALLS_AT_ONCE, inputs.size())) {
      workers.add(THREADS.submit(worker));
    }
    try {
      for (Future<?> running : workers) {
        running.get();
      }
    } catch (InterruptedException e) {
      next.set(inputs.size());
      Thread.currentThread().interrupt();
      throw new CisternException(CisternException.Reason.STORE, "interrupted while reading", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) e.getCause();
    }
    return IntStream.range(0, inputs.size()).mapToObj(results::get).toList();
  }
}
