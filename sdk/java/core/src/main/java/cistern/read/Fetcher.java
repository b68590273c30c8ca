package cistern.read;

import cistern.internal.Errors;
import cistern.internal.Threads;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table's pieces on threads of its own, once for all the calls that want each. So no
 * caller's interrupt can reach a fetch. These threads run no callback of a user's, and wait for
 * nothing but the store, so they cannot deadlock.
 */
final class Fetcher implements Loader {
  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();
  final LongAdder fetches = new LongAdder();
  final LongAdder fetchedBytes = new LongAdder();

  private final int threads;
  private final ThreadPoolExecutor pool;
  private final Map<Piece<?>, CompletableFuture<?>> underWay = new ConcurrentHashMap<>();

  Fetcher(int threads) {
    this.threads = threads;
    // A call has at most one piece in the queue for each thread, and the calls are bounded.
    pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            Threads.daemons("cistern-fetch"));
    pool.allowCoreThreadTimeOut(true);
  }

  @Override
  public <T> T load(Piece<T> piece) {
    return Threads.await(fetch(piece));
  }

  @Override
  public void finish(Batch batch) {
    if (batch.isDone()) {
      return;
    }
    AtomicBoolean abandoned = new AtomicBoolean();
    try {
      Threads.await(start(batch, abandoned::get));
    } finally {
      abandoned.set(true);
    }
  }

  @Override
  public void countKeys(int hit, int missed) {
    if (hit > 0) {
      hits.add(hit);
    }
    if (missed > 0) {
      misses.add(missed);
    }
  }

  @Override
  public void countFetch(int bytes) {
    fetches.increment();
    fetchedBytes.add(bytes);
  }

  /** Ends when the batch is done; or has failed or been abandoned, and waits for no more pieces. */
  CompletableFuture<@Nullable Void> start(Batch batch, BooleanSupplier isAbandoned) {
    Run run = new Run(batch, isAbandoned);
    run.beginRound();
    return run.ended;
  }

  /** Fails every call that is waiting. */
  void close() {
    pool.shutdown();
    underWay.values().forEach(fetch -> fetch.completeExceptionally(Errors.tableClosed()));
    pool.shutdownNow();
  }

  @SuppressWarnings("unchecked") // Equal pieces are of one type.
  private <T> CompletableFuture<T> fetch(Piece<T> piece) {
    CompletableFuture<T> fetch = new CompletableFuture<>();
    CompletableFuture<?> earlier = underWay.putIfAbsent(piece, fetch);
    if (earlier != null) {
      return (CompletableFuture<T>) earlier;
    }
    try {
      pool.execute(() -> read(piece, fetch));
    } catch (RejectedExecutionException closed) {
      fail(piece, fetch, Errors.tableClosed());
    } catch (Throwable noThread) {
      fail(piece, fetch, noThread);
    }
    return fetch;
  }

  private <T> void read(Piece<T> piece, CompletableFuture<T> fetch) {
    try {
      // Another fetch may have ended since the caller looked.
      T loaded = piece.keptOrRead();
      underWay.remove(piece, fetch);
      fetch.complete(loaded);
    } catch (Throwable e) {
      fail(piece, fetch, e);
    }
  }

  /** The fetch is forgotten before it ends, so that whoever sees it fail can start another. */
  private void fail(Piece<?> piece, CompletableFuture<?> fetch, Throwable cause) {
    underWay.remove(piece, fetch);
    fetch.completeExceptionally(cause);
  }

  /** Meets a batch's wants in rounds. In a round, each lane waits for one piece at a time. */
  private final class Run {
    final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
    private final Batch batch;
    private final BooleanSupplier isAbandoned;
    private final Queue<Batch.Want<?>> wants = new ConcurrentLinkedQueue<>();
    private final AtomicInteger busyLanes = new AtomicInteger();
    private volatile @Nullable Throwable failure;

    Run(Batch batch, BooleanSupplier isAbandoned) {
      this.batch = batch;
      this.isAbandoned = isAbandoned;
    }

    void beginRound() {
      if (batch.isDone()) {
        ended.complete(null);
        return;
      }
      int lanes = Math.min(threads, batch.wants().size());
      wants.addAll(batch.wants());
      busyLanes.set(lanes);
      for (int i = 0; i < lanes; i++) {
        runLane();
      }
    }

    private void runLane() {
      try {
        for (Batch.Want<?> want = nextWant(); want != null; want = nextWant()) {
          CompletableFuture<@Nullable Void> met = meet(want);
          if (!met.isDone()) {
            met.thenRun(this::runLane);
            return;
          }
        }
      } catch (Throwable e) {
        // The future that runs this lane would swallow it, and the round would never end.
        failure = e;
      }
      if (busyLanes.decrementAndGet() == 0) {
        endRound();
      }
    }

    private Batch.@Nullable Want<?> nextWant() {
      if (failure == null && isAbandoned.getAsBoolean()) {
        failure = new CancellationException();
      }
      return failure == null ? wants.poll() : null;
    }

    private <T> CompletableFuture<@Nullable Void> meet(Batch.Want<T> want) {
      return fetch(want.piece)
          .thenAccept(want::meetWith)
          .exceptionally(
              e -> {
                failure = e;
                return null;
              });
    }

    private void endRound() {
      if (failure != null) {
        ended.completeExceptionally(failure);
        return;
      }
      try {
        batch.advance();
        beginRound();
      } catch (Throwable e) {
        ended.completeExceptionally(e);
      }
    }
  }
}
