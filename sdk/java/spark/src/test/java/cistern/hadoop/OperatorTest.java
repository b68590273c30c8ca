package cistern.hadoop;

import static cistern.CisternException.Reason.COMMIT_UNKNOWN;
import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.NO_VERSION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import cistern.CisternException;
import cistern.Commit;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Cli;
import cistern.testing.Ids;
import cistern.write.Part;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A write from Java, while an operator holds, collects and publishes with the command line. */
class OperatorTest {
  private final Cli go = Cli.local();
  @TempDir private Path directory;
  private String table;
  private Store store;

  @BeforeEach
  void makeTable() {
    table = directory.toString();
    store = Store.directory(directory);
    Ids.append(store, List.of(1L));
  }

  private static void assertFails(
      CisternException.Reason reason, String message, ThrowingCallable call) {
    assertThatExceptionOfType(CisternException.class)
        .isThrownBy(call)
        .withMessageContaining(message)
        .extracting(CisternException::reason)
        .isEqualTo(reason);
  }

  private void assertTable(Long... ids) {
    assertThat(Ids.scan(Snapshot.open(store))).containsExactly(ids);
    go.run("verify", table);
  }

  private void collect() {
    go.run("gc", table, "--retain", "0s");
  }

  /** Appends the id 2. The operator acts once it is staged, just before this call of the store. */
  private Commit appendWith(String call, Consumer<String> operator) {
    AtomicReference<String> id = new AtomicReference<>("");
    InvocationHandler pause =
        (self, method, arguments) -> {
          // A write opens files from several threads, and all must wait for the operator.
          synchronized (id) {
            if (method.getName().equals(call)
                && Files.exists(directory.resolve("data/" + id + "/range.index"))) {
              operator.accept(id.getAndSet(""));
            }
          }
          return method.invoke(store, arguments);
        };
    Store paused =
        (Store)
            Proxy.newProxyInstance(
                Store.class.getClassLoader(), new Class<?>[] {Store.class}, pause);
    Write write = Write.begin(paused, Ids.SCHEMA, Ids.APPEND);
    id.set(write.id());
    return write.finish(Ids.parts(write, store, List.of(2L))).orElseThrow();
  }

  @Test
  void aHoldRefusesAWriteWhichStaysStaged() {
    Write write = Write.begin(store, Ids.SCHEMA, Ids.APPEND);
    List<Part> parts = Ids.parts(write, store, List.of(2L));
    go.run("hold", table);
    assertFails(CONFLICT, "is held", () -> Write.begin(store, Ids.SCHEMA, Ids.APPEND));
    assertFails(CONFLICT, "is held", () -> write.finish(parts));
    write.abort(parts);
    go.run("release", table);
    go.run("publish", table, write.id());
    assertTable(1L, 2L);
  }

  @Test
  void aWriteThatWasCollectedIsNeitherStagedNorCommitted() {
    for (WriteOptions options :
        List.of(Ids.APPEND, Ids.APPEND.publish(false), Ids.APPEND.stream("s", 0))) {
      Write write = Write.begin(store, Ids.SCHEMA, options);
      List<Part> parts = Ids.parts(write, store, List.of(2L));
      collect();
      assertFails(CONFLICT, "has expired", () -> write.finish(parts));
      assertFails(NO_VERSION, write.id(), () -> Snapshot.open(store, write.id()));
    }
    assertTable(1L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"open", "swapPointer"})
  void aWriteCollectedOnceStagedIsRefused(String call) {
    assertFails(CONFLICT, "has expired", () -> appendWith(call, id -> collect()));
    assertTable(1L);
  }

  private void publishAndBury(String id) {
    go.run("publish", table, id);
    Ids.append(store, List.of(3L));
  }

  @ParameterizedTest
  @ValueSource(strings = {"open", "swapPointer"})
  void aWriteThatAnotherPublishedIsThatCommit(String call) {
    assertThat(appendWith(call, this::publishAndBury))
        .isEqualTo(Snapshot.open(store, "2").commit());
    assertThat(Snapshot.open(store).commit().version()).isEqualTo(3);
    assertTable(1L, 2L, 3L);
  }

  @ParameterizedTest
  @ValueSource(strings = {"open", "swapPointer"})
  void aPublicationThatHasExpiredIsNotDenied(String call) {
    Consumer<String> operator = this::publishAndBury;
    assertFails(COMMIT_UNKNOWN, "may", () -> appendWith(call, operator.andThen(id -> collect())));
    assertTable(1L, 2L, 3L);
  }

  @Test
  void aCommitKeepsWhatCollectionHasExpired() {
    Write early = Write.begin(store, Ids.SCHEMA, Ids.APPEND);
    List<Part> parts = Ids.parts(early, store, List.of(9L));
    Ids.append(store, List.of(2L));
    collect();
    Ids.append(store, List.of(3L));
    assertFails(NO_VERSION, "has no version 1", () -> Snapshot.open(store, "1"));
    assertFails(CONFLICT, "has expired", () -> early.finish(parts));
    assertTable(1L, 2L, 3L);
  }
}
