package cistern;

import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Writers give way to the marker, and claim it when they are overtaken. */
class TurnTest {
  private static final String MARKER = "turn.json";

  @TempDir private Path directory;
  private Path marker;

  /** A writer that knows nothing of markers. */
  private Store heedless;

  @BeforeEach
  void open() {
    marker = directory.resolve(MARKER);
    heedless =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (name.equals(MARKER)) {
              throw new IOException("denied");
            }
          }
        };
    Tables.write(heedless, REBUILD, names("a", 0, 1));
  }

  @Test
  void anAppendWaitsUntilTheMarkerIsGone() throws IOException {
    Files.writeString(marker, "{\"id\": \"operator\", \"lease_ms\": 30000}");
    AtomicInteger looks = new AtomicInteger();
    Store store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (name.equals(MARKER) && looks.incrementAndGet() == 3) {
              Tables.write(heedless, APPEND, names("operator", 1, 2));
              Files.delete(marker);
            }
          }
        };
    assertThat(Tables.write(store, APPEND, names("b", 2, 3)).version()).isEqualTo(3);
    assertThat(marker).doesNotExist();
  }

  @Test
  void aMarkerThatIsLeftBehindExpires() throws IOException {
    Files.writeString(marker, "{\"id\": \"cut sho");
    Tables.write(Store.directory(directory), DELETE, names("a", 0, 1));
    assertThat(marker).doesNotExist();
  }

  @Test
  void aWriteThatIsOvertakenClaimsTheMarkerAndReadsNoHistory() {
    List<Boolean> claimed = new ArrayList<>();
    AtomicInteger manifestsRead = new AtomicInteger();
    Store store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("swap")) {
              claimed.add(Files.exists(marker));
              for (int i = 0; i < 30 && claimed.size() == 1; i++) {
                Tables.write(heedless, APPEND, List.of());
              }
            } else if (operation.equals("open") && name.endsWith(".manifest")) {
              manifestsRead.incrementAndGet();
            }
          }
        };
    Tables.write(store, APPEND, names("b", 1, 2));
    assertThat(claimed).containsExactly(false, true);
    assertThat(manifestsRead).hasValueLessThan(15);
    assertThat(marker).doesNotExist();
  }

  @Test
  void anInterruptEndsTheWaitAndGivesUpTheMarker() {
    AtomicInteger swaps = new AtomicInteger();
    Store store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("swap")) {
              swaps.incrementAndGet();
              Tables.write(heedless, APPEND, List.of());
            }
          }

          @Override
          public void delete(String name) throws IOException {
            super.delete(name);
            if (name.endsWith(".manifest") && swaps.get() == 2) {
              Thread.currentThread().interrupt();
            }
          }
        };
    assertFails(STORE, "interrupted", () -> Tables.write(store, APPEND, names("b", 1, 2)));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(marker).doesNotExist();
  }
}
