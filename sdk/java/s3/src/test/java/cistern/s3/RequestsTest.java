package cistern.s3;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.Key;
import cistern.Store;
import cistern.read.Table;
import cistern.testing.Ids;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Request;
import cistern.testing.StoreCalls;
import cistern.testing.Threads;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Phaser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** What reads cost in requests and connections. */
@Isolated // A starved read would time out, and be sent again.
class RequestsTest extends ProxiedTest {
  private static final int READERS = 64;

  @Test
  void aHotKeyCostsOneGetOfItsBlock() throws Exception {
    Ids.append(Stores.open(bucket), List.of(1L, 2L, 3L));
    Store store = Stores.open(proxy.bucket());

    try (Table table = Table.open(store)) {
      for (int i = 0; i < 100; i++) {
        assertThat(table.get(Key.of(3L)).orElseThrow().getLong("square")).isEqualTo(9);
      }
    }
    List<String> leafAndBlock = takeDataRequests();
    assertThat(leafAndBlock).hasSize(2).doesNotHaveDuplicates();

    try (Table table = Table.open(store)) {
      CyclicBarrier start = new CyclicBarrier(READERS);
      Callable<Long> get =
          () -> {
            boolean async = start.await() % 2 == 0;
            Key key = Key.of(3L);
            return (async ? table.getAsync(key).get() : table.get(key))
                .orElseThrow()
                .getLong("square");
          };
      assertThat(Threads.run(Collections.nCopies(READERS, get))).containsOnly(9L);
    }
    assertThat(takeDataRequests()).isEqualTo(leafAndBlock);
  }

  private List<String> takeDataRequests() {
    return takeRequests().stream().filter(request -> request.contains(".cst")).toList();
  }

  @Test
  void burstsOfReadsKeepTheirConnections() throws Exception {
    Store store = Stores.open(proxy.bucket());
    StoreCalls.put(Stores.open(bucket), "x", StoreCalls.ONE);
    // No request is answered until all of its burst have come.
    Phaser burst = new Phaser(READERS);
    proxy.every(
        request -> true,
        request -> {
          burst.arriveAndAwaitAdvance();
          return request.forward();
        });

    for (int i = 0; i < 3; i++) {
      Threads.run(Collections.nCopies(READERS, () -> StoreCalls.read(store, "x", 1, 1)));
    }
    assertThat(proxy.takeRequests().stream().map(Request::clientPort).distinct())
        .hasSizeBetween(READERS, 2 * READERS);
  }
}
