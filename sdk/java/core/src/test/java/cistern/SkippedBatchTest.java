package cistern;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Head;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Pointer;
import cistern.internal.format.Reference;
import cistern.write.Part;
import cistern.write.Write;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A batch below its stream's last is a replay only if it was committed. */
class SkippedBatchTest {
  @TempDir private Path directory;
  private Store store;
  private final AtomicInteger manifestsRead = new AtomicInteger();

  @BeforeEach
  void open() {
    store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("open") && name.endsWith(".manifest")) {
              manifestsRead.incrementAndGet();
            }
          }
        };
  }

  @Test
  void itIsRefusedAsItBegins() {
    send(1, 3);
    Tables.write(store, REBUILD, names("a", 0, 9));
    send(4);
    for (String words :
        List.of(
            "batch 2 of stream \"s\" was skipped",
            "version 2 went on to batch 3",
            "with a higher number, or with no stream")) {
      assertFails(CONFLICT, words, () -> begin(2));
    }
    assertFails(CONFLICT, "version 1 went on to batch 1", () -> begin(0));
    assertFails(CONFLICT, "skipped", () -> Write.begin(store, NAMES, DELETE.stream("s", 2)));
    assertConfirmed(1, 3, 4);
  }

  @Test
  void itIsRefusedAsItCommitsAndLeavesNothing() {
    send(1);
    Write late = begin(2);
    Part part = Tables.part(late, store, 0, names("late", 2, 3));
    send(3);
    assertFails(CONFLICT, "batch 2 of stream \"s\" was skipped", () -> late.finish(List.of(part)));
    assertThat(Tables.read(store)).containsOnlyKeys(1L, 3L);
    assertThat(Tables.files(directory.resolve("data"), "")).hasSize(4);
  }

  @Test
  void oneThatIsTooOldToTellIsUnconfirmed() throws IOException {
    send(1, 3, 5, 7);
    expireBefore(3);
    for (long batch : List.of(1, 2, 3, 4)) {
      assertThat(begin(batch).isReplay()).isTrue();
      assertThat(begin(batch).isUnconfirmed()).isTrue();
    }
    assertConfirmed(5, 7);
    assertFails(CONFLICT, "version 4 went on to batch 7", () -> begin(6));
  }

  @Test
  void itMayTurnOutUnconfirmedOnlyAsItCommits() throws IOException {
    send(1);
    Write late = begin(2);
    send(3);
    expireBefore(2);
    assertThat(late.isUnconfirmed()).isFalse();
    assertThat(late.finish(List.of()).orElseThrow().version()).isEqualTo(2);
    assertThat(late.isUnconfirmed()).isTrue();
  }

  @Test
  void aLongHistoryIsSearchedInFewReads() {
    int versions = 200;
    for (int version = 1; version <= versions; version++) {
      Tables.write(store, APPEND.stream("s", 2 * version), List.of());
    }
    for (int version = 1; version <= versions; version++) {
      long batch = 2 * version;
      assertConfirmed(batch);
      manifestsRead.set(0);
      assertFails(CONFLICT, "version " + version + " went on", () -> begin(batch - 1));
      assertThat(manifestsRead).hasValueLessThan(12);
    }
    manifestsRead.set(0);
    assertConfirmed(2 * versions);
    assertThat(manifestsRead).as("the last batch needs no search").hasValue(1);
  }

  @Test
  void whatAnIdSentBeforeItWasForgottenDoesNotCount() throws IOException {
    send(1, 2, 3, 4, 5, 6, 7, 8);
    forget("s");
    send(1, 3);
    Tables.write(store, APPEND.stream("other", 0), List.of());
    forget("other");
    send(9);
    assertConfirmed(1, 3, 9);
    for (long batch : List.of(0, 2, 4, 8)) {
      assertFails(CONFLICT, "skipped", () -> begin(batch));
    }
  }

  @Test
  void aTableAtOrPastTheLimitOfStreamsKeepsItsOwnAndTakesNoMore() throws IOException {
    send(1);
    Write late = Write.begin(store, NAMES, APPEND.stream("late", 0));
    Map<String, Long> streams = new HashMap<>(current().streams());
    for (int size : List.of(256, 300)) {
      while (streams.size() < size) {
        streams.put("other" + streams.size(), 0L);
      }
      rewriteCurrent(1, streams, 0);
      assertFails(
          INVALID, "the limit is 256", () -> Write.begin(store, NAMES, APPEND.stream("new", 0)));
      send(size);
    }
    assertFails(INVALID, "cistern forget", () -> late.finish(List.of()));
  }

  private void send(long... batches) {
    for (long batch : batches) {
      Tables.write(store, APPEND.stream("s", batch), names("b", batch, batch + 1));
    }
  }

  private Write begin(long batch) {
    return Write.begin(store, NAMES, APPEND.stream("s", batch));
  }

  private void assertConfirmed(long... batches) {
    for (long batch : batches) {
      Write again = begin(batch);
      assertThat(again.isReplay()).isTrue();
      assertThat(again.isUnconfirmed()).isFalse();
    }
  }

  @Test
  void aBatchWhoseFilesWereCollectedIsAConflictAndNotDamage() throws IOException {
    Write slow = begin(0);
    List<Part> parts = List.of(Tables.part(slow, store, 0, names("a", 0, 1)));
    for (Path file : Tables.files(directory.resolve("data").resolve(slow.id()), ".cst")) {
      Files.delete(file);
    }
    Tables.write(store, APPEND, names("b", 0, 1));
    expireBefore(Tables.write(store, APPEND, names("c", 0, 1)).version());

    assertFails(CONFLICT, "has expired", () -> slow.finish(parts));
  }

  /** Leaves the table as a collector would, but in the same version. */
  private void expireBefore(long oldest) throws IOException {
    Manifest old = current();
    rewriteCurrent(oldest, old.streams(), old.forgetVersion());
    for (Path file : Tables.files(directory, ".manifest")) {
      if (Names.versionOfManifest("manifests/" + file.getFileName()) < oldest) {
        Files.delete(file);
      }
    }
  }

  /** Commits as {@code cistern forget} would. */
  private void forget(String stream) throws IOException {
    long version = Tables.write(store, APPEND, List.of()).version();
    Map<String, Long> kept = new HashMap<>(current().streams());
    kept.remove(stream);
    rewriteCurrent(1, kept, version);
  }

  private Manifest current() {
    return new Catalog(store).head().orElseThrow().manifest();
  }

  private void rewriteCurrent(long oldest, Map<String, Long> streams, long forgetVersion)
      throws IOException {
    Catalog catalog = new Catalog(store);
    Head head = catalog.head().orElseThrow();
    Manifest old = head.manifest();
    Manifest rewritten =
        new Manifest(
            old.writerFeatures(),
            old.tableId(),
            old.commit(),
            old.schema(),
            old.layers(),
            old.ancestors(),
            old.rowsVersion(),
            old.resetVersion(),
            old.restoredVersion(),
            oldest,
            oldest > 1 ? oldest : 0,
            old.held(),
            streams,
            forgetVersion,
            old.written(),
            old.recentWrites());
    Reference stored = catalog.create(Names.newManifest(old.version()), rewritten.encode());
    assertThat(store.swapPointer(head.pointer(), Pointer.encode(stored, rewritten.layers())))
        .isTrue();
  }
}
