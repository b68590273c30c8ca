package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.NAMES;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.names;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.write.Compaction;
import cistern.write.Part;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Nothing is staged or committed unless the process that does so can read every file's end. */
class LostFilesTest {
  private static final String REFUSAL = "nothing was staged or committed";

  enum Loss {
    MISSING,
    EMPTY,
    ONE_BYTE_SHORT,
    ZEROS
  }

  @TempDir private Path directory;
  private Store store;
  private List<Path> before;

  @BeforeEach
  void writeTwoLayers() {
    store = Store.directory(directory);
    Tables.write(store, REBUILD, names("a", 0, 100));
    Tables.write(store, APPEND, names("b", 0, 10));
    before = Tables.files(directory, "");
  }

  @ParameterizedTest
  @EnumSource
  void everyKindOfWriteIsRefused(Loss loss) {
    for (WriteOptions options :
        List.of(REBUILD, REBUILD.force(true), REBUILD.publish(false), APPEND.stream("s", 0))) {
      assertRefused(loss, options);
    }
    assertRefused(loss, APPEND.fileSize(4096));
    assertRefused(loss, DELETE);
  }

  private void assertRefused(Loss loss, WriteOptions options) {
    Write write = Write.begin(store, NAMES, options);
    List<Part> parts = List.of(Tables.part(write, store, 0, names("c", 0, 2000)));
    loseOneNewFile(loss);
    assertFails(CORRUPT, REFUSAL, () -> write.finish(parts));
    assertThat(Tables.files(directory, "")).isEqualTo(before);
  }

  @ParameterizedTest
  @EnumSource
  void aMergeIsRefused(Loss loss) {
    Workers lossy =
        (tasks, done) -> {
          Workers.here(store).run(tasks, done);
          loseOneNewFile(loss);
        };
    assertFails(CORRUPT, REFUSAL, () -> Compaction.run(store, Policy.FULL, lossy));
    assertThat(Tables.files(directory, "")).isEqualTo(before);
  }

  @Test
  void aBatchThatAnotherProcessHasCommittedNeedsNoFiles() {
    Write write = Write.begin(store, NAMES, APPEND.stream("s", 0));
    List<Part> parts = List.of(Tables.part(write, store, 0, names("c", 0, 10)));
    loseOneNewFile(Loss.MISSING);
    Commit other = Tables.write(store, APPEND.stream("s", 0), names("c", 0, 10));

    assertThat(write.finish(parts)).contains(other);
  }

  @Test
  void aWriteWhoseFilesCouldNotBeReadMayBeFinishedAgain() {
    AtomicInteger reads = new AtomicInteger();
    Store failsOnce =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (operation.equals("read") && reads.getAndIncrement() == 0) {
              throw new IOException("try later");
            }
          }
        };
    Write write = Write.begin(failsOnce, NAMES, APPEND);
    List<Part> parts = List.of(Tables.part(write, store, 0, names("c", 100, 110)));

    assertFails(STORE, "try later", () -> write.finish(parts));
    assertThat(Tables.files(directory, "range.index")).hasSize(2);
    write.finish(parts);
    assertThat(Tables.read(store)).hasSize(110);
  }

  @Test
  void eachFileCostsOneReadAndTheyOverlap() {
    AtomicInteger reads = new AtomicInteger();
    CompletableFuture<Boolean> overlapped = new CompletableFuture<>();
    Store slow =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) {
            if (operation.equals("read")) {
              if (reads.incrementAndGet() == 8) {
                overlapped.complete(true);
              }
              overlapped.orTimeout(1, TimeUnit.MINUTES).join();
            }
          }
        };
    Write write = Write.begin(slow, NAMES, WriteOptions.append(Layout.of(Partitioner.HASH, 20)));
    write.finish(
        names("c", 0, 1000).stream()
            .collect(groupingBy(write.plan()::partitionOf))
            .entrySet()
            .stream()
            .map(rows -> Tables.part(write, store, rows.getKey(), rows.getValue()))
            .toList());

    assertThat(reads).hasValue(20);
  }

  private void loseOneNewFile(Loss loss) {
    List<Path> added =
        Tables.files(directory, ".cst").stream().filter(file -> !before.contains(file)).toList();
    Path file = added.get(added.size() - 1);
    try {
      byte[] whole = Files.readAllBytes(file);
      switch (loss) {
        case MISSING -> Files.delete(file);
        case EMPTY -> Files.write(file, new byte[0]);
        case ONE_BYTE_SHORT -> Files.write(file, Arrays.copyOf(whole, whole.length - 1));
        case ZEROS -> Files.write(file, new byte[whole.length]);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
