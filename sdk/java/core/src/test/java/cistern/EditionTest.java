package cistern;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Snapshot;
import cistern.write.WriteOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The core makes no rollback, so the conformance kit has those. */
class EditionTest {
  @TempDir private Path directory;
  private Store store;

  @BeforeEach
  void open() {
    store = Store.directory(directory);
  }

  @Test
  void anEditionNamesItsNewestVersion() {
    write(REBUILD.edition("one").metadata(Map.of("other", "kept")));
    assertThat(write(APPEND).edition()).contains("one");
    assertThat(write(REBUILD).edition()).isEmpty();
    write(REBUILD.metadata(Map.of("cistern.edition", "two")));
    assertThat(Snapshot.open(store, "edition=one").commit().version()).isEqualTo(2);
    assertThat(Snapshot.open(store, "edition=two").commit().version()).isEqualTo(4);
    assertFails(NO_VERSION, "no edition \"three\"", () -> Snapshot.open(store, "edition=three"));
  }

  @Test
  void anEditionIsUsedAgainOnlyByForce() {
    write(REBUILD.edition("one"));
    write(REBUILD.edition("two"));
    assertFails(
        CONFLICT, "version 1 already has the edition \"one\"", () -> write(REBUILD.edition("one")));
    write(REBUILD.edition("one").force(true));
    assertThat(Snapshot.open(store, "edition=one").commit().version()).isEqualTo(3);
  }

  @Test
  void aSearchHopsOverAppends() {
    for (String edition : List.of("one", "two")) {
      write(REBUILD.edition(edition));
      for (int i = 0; i < 60; i++) {
        Tables.write(store, APPEND, List.of());
      }
    }
    AtomicInteger reads = new AtomicInteger();
    store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("open") && name.endsWith(".manifest")) {
              reads.incrementAndGet();
            }
          }
        };
    write(REBUILD.edition("three"));
    assertThat(reads).hasValueLessThan(20);
  }

  @Test
  void badEditionsAreRefused() {
    for (String name : List.of("", "a b", "caf\u00e9", "a\n", "x".repeat(257))) {
      assertFails(INVALID, "printable ASCII", () -> REBUILD.edition(name));
      assertFails(
          INVALID, "printable ASCII", () -> REBUILD.metadata(Map.of("cistern.edition", name)));
      assertFails(INVALID, "printable ASCII", () -> Snapshot.open(store, "edition=" + name));
    }
    assertThat(write(REBUILD.edition("!~".repeat(128))).edition()).isPresent();
    Map<String, String> named = Map.of("cistern.edition", "one");
    for (WriteOptions other : List.of(APPEND, DELETE, APPEND.stream("s", 0))) {
      assertFails(INVALID, "only a rebuild", () -> other.edition("one"));
      assertFails(INVALID, "only a rebuild", () -> other.metadata(named));
    }
    assertFails(INVALID, "but the metadata", () -> REBUILD.edition("two").metadata(named));
  }

  private Commit write(WriteOptions options) {
    return Tables.write(store, options, names("a", 0, 3));
  }
}
