package cistern;

import static cistern.Tables.REBUILD;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.internal.Parallel;
import cistern.read.Snapshot;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Every caller shares one bounded pool. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ThreadsTest {
  private static final int POOL = 256;

  @Test
  void manyCallersOfASlowStoreShareThePool(@TempDir Path directory) {
    int callers = 32;
    Tables.write(Store.directory(directory), REBUILD, names("a", 0, 10_000));
    Set<Thread> readers = ConcurrentHashMap.newKeySet();
    Snapshot table =
        Snapshot.open(
            new WatchedStore(directory) {
              @Override
              void before(String operation, String name) {
                readers.add(Thread.currentThread());
                pause(50);
              }
            });
    readers.clear();
    List<Long> ids = LongStream.range(0, 100).mapToObj(i -> 100 * i).toList();
    List<Key> keys = ids.stream().map(Key::of).toList();

    Stream.generate(() -> start(() -> table.getMany(keys)))
        .limit(callers)
        .toList()
        .forEach(
            rows -> assertThat(rows.join()).map(row -> row.get().getLong("id")).isEqualTo(ids));
    assertThat(readers.size()).isBetween(callers + 1, callers + POOL);
  }

  @Test
  void callsThatWaitForOthersFinishThoughTheyFillThePool() {
    assertThat(countLeaves(3)).isEqualTo(16 * 16 * 16);
  }

  @Test
  void aCallerThatFoundThePoolFullGetsHelpLater() {
    CompletableFuture<Integer> freed = new CompletableFuture<>();
    AtomicInteger waiting = new AtomicInteger();
    int hogs = 5;
    for (int i = 0; i < hogs; i++) {
      start(() -> Parallel.map(upTo(64), call -> waiting.incrementAndGet() + freed.join()));
    }
    try {
      while (waiting.get() < hogs + POOL) {
        pause(1);
      }
      Thread caller = Thread.currentThread();
      CompletableFuture<Boolean> helped = new CompletableFuture<>();
      Parallel.map(
          upTo(10_000),
          call -> {
            freed.complete(0);
            if (Thread.currentThread() != caller) {
              helped.complete(true);
            } else if (!helped.isDone()) {
              pause(5);
            }
            return call;
          });
      assertThat(helped).isDone();
    } finally {
      freed.complete(0);
    }
  }

  private static int countLeaves(int depth) {
    if (depth == 0) {
      pause(20);
      return 1;
    }
    return Parallel.map(upTo(16), i -> countLeaves(depth - 1)).stream().reduce(0, Integer::sum);
  }

  private static List<Integer> upTo(int end) {
    return IntStream.range(0, end).boxed().toList();
  }

  private static <T> CompletableFuture<T> start(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  private static void pause(int millis) {
    LockSupport.parkNanos(Duration.ofMillis(millis).toNanos());
  }
}
