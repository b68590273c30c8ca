package cistern;

import static cistern.CisternException.Reason.COMMIT_UNKNOWN;
import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.CisternException.Reason.NO_TABLE;
import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import cistern.internal.catalog.Catalog;
import cistern.read.Snapshot;
import cistern.write.Part;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** SPEC.md, section 10. */
class CommitTest {
  @TempDir private Path directory;
  private Store store;

  @BeforeEach
  void open() {
    store = Store.directory(directory);
  }

  /** Writes ids 100 to 109 now, and finishes when it is called. */
  private static Supplier<Optional<Commit>> prepared(Store store, WriteOptions options) {
    Write write = Write.begin(store, NAMES, options);
    Part part = Tables.part(write, store, 0, names("late", 100, 110));
    return () -> write.finish(List.of(part));
  }

  @Test
  void anAppendRedoesOverAppendsAndDeletes() {
    Supplier<Optional<Commit>> late = prepared(store, APPEND.metadata(Map.of("Run", "7")));
    Tables.write(store, APPEND, names("a", 99, 102));
    Tables.write(store, DELETE, names("", 101, 102));
    Commit commit = late.get().orElseThrow();
    assertThat(commit.version()).isEqualTo(3);
    assertThat(Snapshot.open(store).commit()).isEqualTo(commit);
    assertThat(commit.metadata()).isEqualTo(Map.of("Run", "7"));
    assertThat(Tables.read(store)).hasSize(11).containsEntry(101L, "late101");
  }

  @Test
  void aRebuildAndAnAppendConflictAndTheLoserStaysStaged() {
    Tables.write(store, REBUILD, names("a", 0, 10));
    Supplier<Optional<Commit>> rebuild = prepared(store, REBUILD);
    Supplier<Optional<Commit>> append = prepared(store, APPEND);
    Tables.write(store, APPEND, names("b", 0, 1));
    assertFails(CONFLICT, "version 2 changed the rows", rebuild::get);
    Tables.write(store, REBUILD, names("c", 0, 10));
    assertFails(CONFLICT, "version 3 rebuilt the table", append::get);
    assertThat(Tables.files(directory, "range.index")).hasSize(5);
    assertThat(Tables.read(store)).hasSize(10).containsEntry(0L, "c0");
  }

  @Test
  void expectedMetadataIsCheckedAtTheStartAndAtTheCommit() {
    Map<String, String> may = Map.of("month", "may");
    WriteOptions next = APPEND.expect(may).metadata(Map.of("month", "june"));
    assertFails(CONFLICT, "has no table", () -> Write.begin(store, NAMES, next));
    Tables.write(store, REBUILD, names("a", 0, 1));
    assertFails(CONFLICT, "has no such key", () -> Write.begin(store, NAMES, next));

    Tables.write(store, APPEND.metadata(may), names("b", 1, 2));
    Supplier<Optional<Commit>> late = prepared(store, next);
    Tables.write(store, next.stream("s", 0), names("c", 2, 3));
    assertFails(CONFLICT, "has \"june\"", late::get);
    for (WriteOptions other : List.of(REBUILD, DELETE, APPEND.publish(false))) {
      assertFails(CONFLICT, "to be \"may\"", () -> Write.begin(store, NAMES, other.expect(may)));
    }
    assertThat(Write.begin(store, NAMES, next.stream("s", 0)).isReplay()).isTrue();
    assertThat(Tables.read(store)).containsOnlyKeys(0L, 1L, 2L);
  }

  @Test
  void aStagedWriteRecordsWhatItExpectsForWhoeverPublishesIt() {
    Map<String, String> may = Map.of("month", "may");
    Tables.write(store, REBUILD.metadata(may), names("a", 0, 1));
    Write write = Write.begin(store, NAMES, APPEND.expect(may).publish(false));
    write.finish(List.of());
    var index = new Catalog(store).write(write.id());
    assertThat(index.expected()).isEqualTo(may);
    assertThat(index.writerFeatures()).containsExactly("expect");
  }

  @Test
  void anEmptyAppendAddsNoLayerAndTroublesNoRebuild() {
    Tables.write(store, REBUILD, names("a", 0, 10));
    Supplier<Optional<Commit>> rebuild = prepared(store, REBUILD);
    assertThat(Tables.write(store, APPEND, List.of()).version()).isEqualTo(2);
    assertThat(Snapshot.open(store).layers()).isOne();
    assertThat(rebuild.get().orElseThrow().version()).isEqualTo(3);
  }

  @Test
  void anAppendMustSuitTheTable() {
    Tables.write(store, REBUILD, names("a", 0, 1));
    Column id = NAMES.columns().get(0);
    for (Column other :
        List.of(Column.of("name", Kind.BINARY), Column.of("n", Kind.INT8).notNull())) {
      Schema schema = new Schema(List.of(id, other), List.of("id"), 1);
      assertFails(INVALID, other.toString(), () -> Write.begin(store, schema, APPEND));
    }
  }

  @Test
  void aStagedWriteIsReadByItsIdAndChangesNothing() {
    Write write = Write.begin(store, NAMES, REBUILD.publish(false));
    List<Part> parts = List.of(Tables.part(write, store, 0, names("a", 0, 3)));
    assertFails(NO_VERSION, write.id(), () -> Snapshot.open(store, write.id()));
    assertThat(write.finish(parts)).isEmpty();
    write.abort(parts);
    assertThat(Snapshot.open(store, write.id()).get(Key.of(2))).isPresent();
    assertFails(NO_TABLE, directory.toString(), () -> Snapshot.open(store));
    assertFails(NO_TABLE, "to delete from", () -> Write.begin(store, NAMES, DELETE));
    assertFails(INVALID, "neither", () -> Snapshot.open(store, "../x"));
  }

  @Test
  void aReplayedBatchCommitsNothingAndLeavesNothing() {
    Supplier<Optional<Commit>> rival = prepared(store, APPEND.stream("s", 4));
    Commit first = Tables.write(store, APPEND.stream("s", 4), names("a", 0, 1));
    assertThat(rival.get()).contains(first);
    assertThat(Tables.files(directory.resolve("data"), "")).hasSize(2);
    Tables.write(store, REBUILD, names("b", 0, 1));
    assertThat(Write.begin(store, NAMES, APPEND.stream("s", 4)).isReplay()).isTrue();
    assertThat(Tables.write(store, APPEND.stream("s", 5), names("c", 0, 1)).version()).isEqualTo(3);
    assertThat(Tables.write(store, APPEND.stream("t", 0), names("d", 0, 1)).version()).isEqualTo(4);
  }

  @Test
  void aWriteMakesRoomAtTheLimitAndEveryVersionIsStillReached() {
    for (int i = 0; i < 63; i++) {
      Tables.write(store, APPEND, names("a", i, i + 1));
    }
    Supplier<Optional<Commit>> late = prepared(store, APPEND);
    Tables.write(store, APPEND, names("a", 63, 64));
    assertThat(late.get().orElseThrow().version()).isEqualTo(66);
    assertThat(Snapshot.open(store, "65").commit().operation()).isEqualTo(Operation.COMPACT);
    assertThat(Snapshot.open(store).layers()).isEqualTo(64);
    assertThat(Tables.read(store)).hasSize(74);

    List<Path> before = Tables.files(directory, "");
    WriteOptions failing =
        DELETE.stream("s", 0)
            .workers(
                (tasks, done) -> {
                  throw new CisternException(STORE, "no workers");
                });
    assertFails(
        STORE, "64 layers, and merging two failed: no workers", prepared(store, failing)::get);
    assertThat(Tables.files(directory, "")).isEqualTo(before);
    for (int version : List.of(1, 2, 31, 32, 33, 63)) {
      assertThat(Snapshot.open(store, String.valueOf(version)).rows()).isEqualTo(version);
    }
    assertFails(NO_VERSION, "retains 1 to 66", () -> Snapshot.open(store, "67"));
  }

  @Test
  void aTableThatWasReplacedIsAConflict() throws IOException {
    Tables.write(store, REBUILD, names("a", 0, 1));
    Supplier<Optional<Commit>> late = prepared(store, APPEND);
    Files.delete(directory.resolve(Store.POINTER));
    Tables.write(store, REBUILD, names("b", 0, 1));
    assertFails(CONFLICT, "removed or replaced", late::get);
  }

  @Test
  void aLostReplyIsSettledByTheHistory() {
    Store losing =
        new WatchedStore(directory) {
          @Override
          void after(String operation, String name) throws IOException {
            if (operation.equals("swap")) {
              Tables.write(inner, APPEND, names("b", 0, 1));
              throw new IOException("no reply");
            }
          }
        };
    assertThat(Tables.write(losing, APPEND, names("a", 0, 2)).version()).isOne();
    assertThat(Tables.read(store)).isEqualTo(Map.of(0L, "b0", 1L, "a1"));
  }

  @Test
  void aLostRaceLeavesNoManifest() {
    AtomicBoolean raced = new AtomicBoolean();
    Store slow =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("swap") && !raced.getAndSet(true)) {
              Tables.write(inner, APPEND, names("b", 0, 2));
            }
          }
        };
    assertThat(Tables.write(slow, APPEND, names("a", 0, 1)).version()).isEqualTo(2);
    assertThat(Tables.read(store)).isEqualTo(Map.of(0L, "a0", 1L, "b1"));
    assertThat(Tables.files(directory, ".manifest")).hasSize(2);
  }

  @Test
  void anOutcomeThatCannotBeLearnedIsUnknownAndDeletesNothing() {
    Store removing =
        new WatchedStore(directory) {
          @Override
          void after(String operation, String name) throws IOException {
            if (operation.equals("swap")) {
              Files.move(directory.resolve(name), directory.resolve("aside"));
              throw new IOException("no reply");
            }
          }
        };
    Tables.write(store, REBUILD, names("a", 0, 1));
    assertFails(COMMIT_UNKNOWN, "version 2", prepared(removing, APPEND.stream("s", 1))::get);
    assertThat(
            directory.resolve("aside").toFile().renameTo(directory.resolve(Store.POINTER).toFile()))
        .isTrue();
    assertThat(Tables.read(store)).hasSize(11);
  }

  @Test
  void aSwapThatSurelyFailedIsAPlainFailure() {
    Store denied =
        new WatchedStore(directory) {
          @Override
          public boolean swapPointer(byte @Nullable [] expected, byte[] replacement)
              throws IOException {
            throw new UnchangedException("denied", new IOException());
          }
        };
    assertFails(STORE, "is staged, but was not published", prepared(denied, APPEND)::get);
    assertThat(Tables.files(directory, ".manifest")).isEmpty();
  }

  @Test
  void aSwapThatMayNotLastIsUnknownThoughItShows() {
    Store unsynced =
        new WatchedStore(directory) {
          @Override
          void after(String operation, String name) throws IOException {
            if (operation.equals("swap")) {
              throw new NotDurableException("no sync", new IOException());
            }
          }
        };
    assertFails(COMMIT_UNKNOWN, "no sync", prepared(unsynced, APPEND.stream("s", 1))::get);
    assertThat(Tables.read(store)).hasSize(10);
  }

  @Test
  void anUncheckedFailureAfterTheSwapIsNotTakenForTheOutcome() {
    AtomicInteger failures = new AtomicInteger(-1);
    Store flaky =
        new WatchedStore(directory) {
          @Override
          void after(String operation, String name) throws IOException {
            if (operation.equals("swap") && failures.compareAndSet(-1, 1)) {
              throw new IOException("no reply");
            }
          }

          @Override
          void before(String operation, String name) {
            if (failures.compareAndSet(1, 0)) {
              throw new IllegalStateException("no connection");
            }
          }
        };
    assertThat(prepared(flaky, APPEND).get().orElseThrow().version()).isOne();
  }

  @Test
  void theHistoryMadeDuringAWriteIsNotSearched() {
    AtomicInteger manifests = new AtomicInteger();
    Store counted =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("open") && name.endsWith(".manifest")) {
              manifests.incrementAndGet();
            }
          }
        };
    Supplier<Optional<Commit>> late = prepared(counted, APPEND);
    for (int i = 0; i < 8; i++) {
      Tables.write(store, APPEND, List.of());
    }
    assertThat(late.get().orElseThrow().version()).isEqualTo(9);
    assertThat(manifests).hasValue(2);
  }

  @Test
  void whereverAnInterruptComesTheAnswerIsTrue() {
    Thread caller = Thread.currentThread();
    for (int moment = 0; ; moment++) {
      Path table = directory.resolve(String.valueOf(moment));
      AtomicInteger calls = new AtomicInteger(moment);
      Store interrupted =
          new WatchedStore(table) {
            @Override
            void before(String operation, String name) throws IOException {
              after(operation, name);
            }

            @Override
            void after(String operation, String name) {
              if (calls.getAndDecrement() == 0) {
                caller.interrupt();
              }
            }
          };
      Throwable failure = catchThrowable(() -> prepared(interrupted, APPEND.stream("s", 0)).get());
      assertThat(Thread.interrupted()).isEqualTo(calls.get() < 0);
      assertThat(Files.exists(table.resolve(Store.POINTER))).isEqualTo(failure == null);
      if (failure == null) {
        assertThat(Tables.read(Store.directory(table))).hasSize(10);
      } else {
        assertThat(((CisternException) failure).reason()).isEqualTo(STORE);
      }
      if (calls.get() >= 0) {
        return;
      }
    }
  }

  @Test
  void whicheverCallFailsTheAnswerIsTrue() {
    for (int failing = 0; ; failing++) {
      Path table = directory.resolve(String.valueOf(failing));
      Tables.write(Store.directory(table), REBUILD, names("a", 0, 1));
      AtomicInteger calls = new AtomicInteger(failing);
      Store faulty =
          new WatchedStore(table) {
            @Override
            void before(String operation, String name) throws IOException {
              if (calls.getAndDecrement() == 0) {
                throw new IOException("injected");
              }
            }

            @Override
            void after(String operation, String name) throws IOException {
              before(operation, name);
            }
          };
      int rows = 60;
      try {
        Tables.write(faulty, APPEND.fileSize(1), names("b", 0, rows));
      } catch (CisternException e) {
        assertThat(e).hasMessageContaining("injected");
        assertThat(e.reason()).isEqualTo(STORE);
        rows = 1;
      }
      assertThat(Tables.read(Store.directory(table))).hasSize(rows);
      if (calls.get() >= 0) {
        assertThat(failing).isGreaterThan(15);
        return;
      }
    }
  }
}
