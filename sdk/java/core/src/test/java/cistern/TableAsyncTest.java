package cistern;

import static cistern.CisternException.Reason.BUSY;
import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.INVALID;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.REBUILD;
import static cistern.Tables.UNPOLLED;
import static cistern.Tables.assertFails;
import static cistern.Tables.keys;
import static cistern.Tables.name;
import static cistern.Tables.names;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import cistern.CisternException.Reason;
import cistern.read.Row;
import cistern.read.Table;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** How calls wait for a table's fetches. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TableAsyncTest {
  private static final Key KEY = Key.of(5);

  /** A thread that has set it can make no other, as in a container that is at its limit. */
  private static final ThreadLocal<Boolean> NO_THREADS =
      new InheritableThreadLocal<>() {
        @Override
        protected Boolean childValue(Boolean parent) {
          throw new OutOfMemoryError("unable to create native thread");
        }
      };

  private CountingStore store;

  @BeforeEach
  void writeTheTable(@TempDir Path directory) {
    write(Store.directory(directory), REBUILD, names("a", 0, 20_000));
    store = new CountingStore(directory);
  }

  @Test
  void waitersShareAFetchThatOutlivesAnInterruptAndACancel() throws Exception {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(2))) {
      store.takeRequests();
      store.stall();
      CompletableFuture<Throwable> thrown = new CompletableFuture<>();
      Thread first = new Thread(() -> thrown.complete(catchThrowable(() -> table.get(KEY))));
      first.start();
      store.awaitStalled(1);
      CompletableFuture<Optional<Row>> cancelled = table.getAsync(KEY);
      List<CompletableFuture<Optional<Row>>> others =
          IntStream.range(0, 1000).mapToObj(i -> table.getAsync(KEY)).toList();

      first.interrupt();
      assertThat(thrown.join()).hasMessageContaining("interrupted");
      assertThat(cancelled.cancel(true)).isTrue();
      assertThat(others).noneMatch(CompletableFuture::isDone);
      store.resume();
      assertThat(others).map(row -> name(row.join())).containsOnly("a5");
      assertThat(store.takeRequests()).as("a leaf and a block").hasSize(2);
    }
  }

  @Test
  void aCancelledBatchFetchesNoMore() throws Exception {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1).waitingKeys(1))) {
      table.get(KEY);
      store.takeRequests();
      store.stall();
      CompletableFuture<?> batch = table.getManyAsync(keys(1000, 5000));
      store.awaitStalled(1);
      batch.cancel(false);
      assertFailed(BUSY, "waitingKeys", table.getAsync(Key.of(500)));
      store.resume();
      while (table.getAsync(Key.of(500)).handle((row, failure) -> row).join() == null) {
        Thread.sleep(1);
      }
      assertThat(store.takeRequests()).as("one read for each call").hasSize(2);
    }
  }

  @Test
  void pastTheBoundOnlyAsynchronousMissesAreRefused() {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1).waitingKeys(10))) {
      table.get(KEY);
      store.stall();
      CompletableFuture<?> waiting = table.getManyAsync(keys(1000, 1010));
      CompletableFuture<?> refused = table.getAsync(Key.of(2000));
      assertThat(refused).isDone();
      assertFailed(BUSY, "allows 10", refused);
      assertThat(table.getAsync(KEY)).isCompleted();
      assertThat(table.getManyAsync(List.of())).isCompletedWithValue(List.of());
      store.resume();
      assertThat(name(table.get(Key.of(3000)))).isEqualTo("a3000");
      waiting.join();
      assertThat(table.getManyAsync(keys(2000, 2100)).join()).hasSize(100);
    }
  }

  @Test
  void callbacksMayCallTheTable() {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1).cacheBytes(1))) {
      List<Function<Key, Optional<Row>>> calls =
          List.of(
              table::get,
              key -> table.getMany(List.of(key, KEY)).get(0),
              key -> table.getAsync(key).join(),
              key -> {
                table.refresh();
                return table.get(key);
              });
      for (Function<Key, Optional<Row>> call : calls) {
        assertThat(inCallbacks(table, 100, call)).map(CompletableFuture::join).containsOnly("a900");
      }
    }
  }

  @Test
  void tooManyCallbacksThatJoinFailRatherThanHang() {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1).cacheBytes(1))) {
      for (CompletableFuture<String> name :
          inCallbacks(table, 2000, key -> table.getAsync(key).join())) {
        Throwable failure = catchThrowable(name::join);
        if (failure == null) {
          assertThat(name).isCompletedWithValue("a900");
        } else {
          assertThat(failure).hasCauseInstanceOf(RejectedExecutionException.class);
        }
      }
    }
  }

  private List<CompletableFuture<String>> inCallbacks(
      Table table, int count, Function<Key, Optional<Row>> call) {
    store.stall();
    List<CompletableFuture<String>> names = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      names.add(table.getAsync(KEY).thenApply(first -> name(call.apply(Key.of(900)))));
    }
    store.resume();
    return names;
  }

  @Test
  void aCallbackThatBlocksHoldsUpNoOtherCall() throws Exception {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1))) {
      CountDownLatch entered = new CountDownLatch(1);
      Object lock = new Object();
      synchronized (lock) {
        store.stall();
        table
            .getAsync(KEY)
            .thenRun(
                () -> {
                  entered.countDown();
                  synchronized (lock) {
                    table.get(KEY);
                  }
                });
        store.resume();
        entered.await();
        assertThat(name(table.getAsync(Key.of(900)).join())).isEqualTo("a900");
      }
    }
  }

  @Test
  void everyFailureComesThroughTheFuture() throws Exception {
    Table table = Table.open(store, UNPOLLED.fetchThreads(1));
    assertFailed(INVALID, "cannot hold", table.getAsync(Key.of("five")));
    store.fails = true;
    assertFailed(STORE, "is down", table.getManyAsync(keys(0, 100)));
    store.fails = false;
    table.get(KEY);

    store.stall();
    CompletableFuture<?> running = table.getAsync(Key.of(1000));
    CompletableFuture<?> queued = table.getManyAsync(keys(2000, 3000));
    store.awaitStalled(1);
    table.close();
    for (CompletableFuture<?> call : List.of(running, queued, table.getAsync(KEY))) {
      assertFailed(CLOSED, "table", call);
    }
  }

  @Test
  void aFailureOnAnotherThreadShowsItsCaller() {
    try (Table table = Table.open(store, UNPOLLED)) {
      store.fails = true;
      for (ThrowingCallable call :
          List.<ThrowingCallable>of(() -> table.get(KEY), table::refresh)) {
        assertThat(catchThrowable(call))
            .hasStackTraceContaining("aFailureOnAnotherThreadShowsItsCaller")
            .hasRootCauseMessage("the store is down");
      }
    }
  }

  @Test
  void aThreadThatCannotStartFailsOneCallAndNoMore() {
    try (Table table = Table.open(store, UNPOLLED.fetchThreads(1).waitingKeys(1))) {
      NO_THREADS.set(true);
      try {
        assertThat(catchThrowable(table::refresh)).isInstanceOf(OutOfMemoryError.class);
        assertThat(catchThrowable(() -> table.get(KEY))).isInstanceOf(OutOfMemoryError.class);
        assertThat(catchThrowable(table.getAsync(KEY)::join))
            .hasCauseInstanceOf(OutOfMemoryError.class);
      } finally {
        NO_THREADS.remove();
      }
      table.refresh();
      assertThat(name(table.getAsync(KEY).join())).isEqualTo("a5");

      store.stall();
      CompletableFuture<?> waiting = table.getAsync(Key.of(1000));
      assertFailed(BUSY, "allows 1", table.getAsync(Key.of(2000)));
      store.resume();
      waiting.join();
    }
  }

  /** The failure is not wrapped. */
  private static void assertFailed(Reason reason, String inMessage, CompletableFuture<?> call) {
    Throwable failure = call.handle((result, thrown) -> thrown).join();
    assertFails(
        reason,
        inMessage,
        () -> {
          throw failure;
        });
  }
}
