package cistern.read;

import static cistern.CisternException.Reason.BUSY;

import cistern.Key;
import cistern.internal.Errors;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A table's gets that return futures. One that must wait holds no thread. It is completed on a pool
 * that does nothing else, so a callback that blocks holds up no fetch.
 */
final class AsyncGets {
  private final Follower follower;
  private final Fetcher fetcher;
  private final int mostWaitingKeys;
  private final Semaphore vacancies;
  private final Callbacks callbacks = new Callbacks();

  AsyncGets(Follower follower, Fetcher fetcher, int mostWaitingKeys) {
    this.follower = follower;
    this.fetcher = fetcher;
    this.mostWaitingKeys = mostWaitingKeys;
    vacancies = new Semaphore(mostWaitingKeys);
  }

  /** {@code select} chooses a version's columns, and {@code shape} makes the result of the rows. */
  <T> CompletableFuture<T> get(
      Function<Served, Snapshot> select, List<Key> keys, Function<List<Optional<Row>>, T> shape) {
    try {
      Served version = follower.current();
      Batch batch = select.apply(version).batch(keys);
      if (batch.isDone()) {
        return CompletableFuture.completedFuture(shape.apply(batch.rows()));
      }
      Call<T> call = new Call<>(select, List.copyOf(keys), shape);
      call.attempt(version, batch);
      return call.answer;
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  void close() {
    callbacks.shutdown();
  }

  /** A get that has had to wait. It counts against the bound until its work has ended. */
  private final class Call<T> {
    final CompletableFuture<T> answer = new CompletableFuture<>();
    private final Function<Served, Snapshot> select;
    private final List<Key> keys;
    private final Function<List<Optional<Row>>, T> shape;
    private final int weight;
    private int attempts;

    Call(
        Function<Served, Snapshot> select, List<Key> keys, Function<List<Optional<Row>>, T> shape) {
      this.select = select;
      this.keys = keys;
      this.shape = shape;
      weight = Math.min(keys.size(), Math.min(Batch.KEYS_AT_ONCE, mostWaitingKeys));
      if (!vacancies.tryAcquire(weight)) {
        throw Errors.of(
            BUSY,
            "too many keys are waiting for the store: TableOptions.waitingKeys allows %d",
            mostWaitingKeys);
      }
    }

    void attempt(Served version, Batch batch) {
      attempts++;
      fetcher
          .start(batch, answer::isDone)
          .whenComplete(
              (ignored, failure) -> {
                if (failure == null) {
                  end(() -> answer.complete(shape.apply(batch.rows())));
                } else {
                  retryOrFail(version, failure);
                }
              });
    }

    private void retryOrFail(Served used, Throwable failure) {
      follower
          .shouldRetry(used, failure, attempts)
          .thenAccept(
              again -> {
                if (again) {
                  Served version = follower.current();
                  attempt(version, select.apply(version).batch(keys));
                } else {
                  fail(failure);
                }
              })
          .exceptionally(this::fail);
    }

    private @Nullable Void fail(Throwable failure) {
      Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
      end(() -> answer.completeExceptionally(cause));
      return null;
    }

    private void end(Runnable complete) {
      callbacks.run(
          () -> {
            vacancies.release(weight);
            complete.run();
          });
    }
  }
}
