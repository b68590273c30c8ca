package cistern.internal;

import cistern.CisternException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;

/** Makes the library's threads, and waits for their work. */
public final class Threads {
  private Threads() {}

  public static ThreadFactory daemons(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  /** Returns the result, or throws what the work threw. An interrupt leaves the work running. */
  public static <T> T await(CompletableFuture<T> work) {
    if (!work.isDone()) {
      // The future's own wait would ask a ForkJoinPool for a spare thread, which can be refused.
      CountDownLatch done = new CountDownLatch(1);
      work.whenComplete((result, failure) -> done.countDown());
      try {
        done.await();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new CisternException(CisternException.Reason.STORE, "interrupted while waiting", e);
      }
    }
    try {
      return work.join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      } else if (e.getCause() instanceof CisternException shared) {
        // Other callers may have the same exception, and its stack is that of another thread.
        throw new CisternException(shared.reason(), shared.getMessage(), shared);
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }
}
