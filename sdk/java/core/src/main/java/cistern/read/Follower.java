package cistern.read;

import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Threads;
import cistern.internal.catalog.Catalog;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Takes a table from version to version. One thread makes every refresh, so what an earlier one
 * read never replaces what a later one did. It moves whenever the pointer changes, and compares no
 * numbers: a table that is deleted and built again uses the same ones.
 */
final class Follower {
  /** Of one call, each at a newer version than the one before. */
  private static final int MOST_ATTEMPTS = 8;

  private final Store store;
  private final Cache cache;
  private final Fetcher fetcher;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(Threads.daemons("cistern-poll"));

  /** Null once it is closed. */
  private volatile @Nullable Served current;

  /** What the pointer last led to; or null if the version is pinned, or it is closed. */
  private Catalog.@Nullable Layers followed;

  private @Nullable CompletableFuture<@Nullable Void> running;

  /** The refresh that has not begun, which all who ask for one share. */
  private @Nullable CompletableFuture<@Nullable Void> queued;

  private @Nullable Throwable failure;
  private long confirmedNanos = System.nanoTime();
  private long swaps;

  Follower(Store store, TableOptions options, Fetcher fetcher) {
    this.store = store;
    this.fetcher = fetcher;
    cache = new Cache(options.cacheBytes);
    if (options.version != null) {
      current = new Served(store, Contents.named(store, options.version), cache, fetcher, null);
      return;
    }
    followed = new Catalog(store).currentLayers();
    current = open(followed);
    if (!options.poll.isZero()) {
      long nanos = TimeUnit.NANOSECONDS.convert(options.poll);
      thread.scheduleWithFixedDelay(this::look, nanos, nanos, TimeUnit.NANOSECONDS);
    }
  }

  Served current() {
    Served served = current;
    if (served == null) {
      throw Errors.tableClosed();
    }
    return served;
  }

  /** Ends with the outcome of a look at the pointer that begins after this call. */
  synchronized CompletableFuture<@Nullable Void> refresh() {
    if (current == null) {
      return CompletableFuture.failedFuture(Errors.tableClosed());
    } else if (followed == null) {
      return CompletableFuture.completedFuture(null);
    } else if (queued == null) {
      // In this order, so that nobody is left waiting if the thread cannot start.
      thread.execute(this::look);
      queued = new CompletableFuture<>();
    }
    return queued;
  }

  /**
   * Whether a call that has failed should be made again. An object that is missing may belong to a
   * version that has been replaced and collected, so this looks for a new one.
   */
  CompletableFuture<Boolean> shouldRetry(Served used, Throwable callFailure, int attempts) {
    if (attempts >= MOST_ATTEMPTS || !isMissingObject(callFailure)) {
      return CompletableFuture.completedFuture(false);
    } else if (current != used) {
      return CompletableFuture.completedFuture(true);
    }
    // If this refresh fails, an earlier one may still have replaced the call's version.
    return refresh().handle((ignored, refreshFailure) -> current != used);
  }

  synchronized TableStats stats() {
    return new TableStats(
        fetcher.hits.sum(),
        fetcher.misses.sum(),
        fetcher.fetches.sum(),
        fetcher.fetchedBytes.sum(),
        cache.bytes(),
        swaps,
        Duration.ofNanos(System.nanoTime() - confirmedNanos),
        failure);
  }

  void close() {
    Served last;
    synchronized (this) {
      last = current;
      current = null;
      followed = null;
    }
    if (last == null) {
      return;
    }
    // Nothing changes these two once there is no current version.
    fail(running, Errors.tableClosed());
    fail(queued, Errors.tableClosed());
    thread.shutdownNow();
    last.release();
  }

  private static void fail(@Nullable CompletableFuture<@Nullable Void> refresh, Throwable cause) {
    if (refresh != null) {
      refresh.completeExceptionally(cause);
    }
  }

  private static boolean isMissingObject(Throwable callFailure) {
    for (Throwable cause = callFailure; cause != null; cause = cause.getCause()) {
      if (cause instanceof NoSuchFileException) {
        return true;
      }
    }
    return false;
  }

  /** Reads the pointer for a poll, and for any who have asked. To throw would end the polls. */
  private void look() {
    CompletableFuture<@Nullable Void> refresh;
    Catalog.Layers before;
    boolean failedLast;
    synchronized (this) {
      if (current == null) {
        return;
      }
      refresh = queued;
      running = refresh;
      queued = null;
      before = followed;
      failedLast = failure != null;
    }
    long began = System.nanoTime();
    try {
      // A version that is refused comes up at every poll, and its range indexes may be large. So
      // after a failure they are not read until the manifest has passed.
      serve(new Catalog(store).currentLayers(before, !failedLast), began);
      if (refresh != null) {
        refresh.complete(null);
      }
    } catch (Throwable e) {
      noteFailure(e);
      fail(refresh, e);
    }
  }

  private synchronized void serve(Catalog.Layers found, long readNanos) {
    Served old = current();
    if (found != followed) {
      current = open(found);
      followed = found;
      swaps++;
      old.release();
    }
    failure = null;
    confirmedNanos = readNanos;
  }

  private synchronized void noteFailure(Throwable cause) {
    if (current != null) {
      failure = cause;
    }
  }

  private Served open(Catalog.Layers layers) {
    Contents contents = Contents.of(layers.manifest(), layers.indexes());
    return new Served(store, contents, cache, fetcher, current);
  }
}
