package cistern.testing;

import static cistern.testing.Faults.DENY;
import static cistern.testing.Faults.DROP;
import static cistern.testing.Faults.landThen;
import static cistern.testing.Faults.reply;
import static cistern.testing.StoreCalls.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Proxy.Handler;
import cistern.testing.Proxy.Reply;
import cistern.testing.Proxy.Request;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole writes to a store on S3, against a server that misbehaves. */
public abstract class CommitFaults extends ProxiedTest {
  private static final Predicate<Request> SWAP = request -> request.is("PUT", Store.POINTER);

  /** The bucket's table "t". */
  protected abstract Store open(Bucket via);

  protected Store tableWithOneRow() {
    Store store = open(proxy.bucket());
    Ids.append(store, List.of(1L));
    takeRequests();
    return store;
  }

  protected void assertTable(int version, Long... ids) {
    Snapshot snapshot = Snapshot.open(open(bucket));
    assertThat(snapshot.commit().version()).isEqualTo(version);
    assertThat(Ids.scan(snapshot)).containsExactly(ids);
    bucket.cli().run("verify", bucket.url("t"));
  }

  private List<String> manifests() {
    return bucket.objects().stream().filter(key -> key.endsWith(".manifest")).toList();
  }

  public static Stream<Named<Handler>> passingFaults() {
    return Stream.of(
        Named.of("the request is lost", DROP),
        Named.of("the reply is lost", landThen(DROP)),
        Named.of("500", reply(500, "InternalError")),
        Named.of("503 after it landed", landThen(reply(503, "SlowDown"))),
        Named.of("408 after it landed", landThen(reply(408, "RequestTimeout"))),
        Named.of("412 after it landed", landThen(reply(412, "PreconditionFailed"))),
        Named.of("404", reply(404, "NoSuchKey")),
        Named.of("409", reply(409, "ConditionalRequestConflict")),
        Named.of("429", reply(429, "TooManyRequests")));
  }

  @ParameterizedTest
  @MethodSource("passingFaults")
  void commitsOnceDespite(Handler fault) {
    Store store = tableWithOneRow();
    proxy.next(SWAP, fault);

    assertThat(Ids.append(store, List.of(2L)).version()).isEqualTo(2);
    assertTable(2, 1L, 2L);
    assertThat(manifests()).hasSize(2);
  }

  @Test
  @Tag("smoke")
  void findsItsCommitUnderAnothers() {
    Store store = tableWithOneRow();
    proxy.next(SWAP, landThen(appendingThen(3, DROP)));

    assertThat(Ids.append(store, List.of(2L)).version()).isEqualTo(2);
    assertTable(3, 1L, 2L, 3L);
  }

  @Test
  void redoesOverACommitThatCameFirst() {
    Store store = tableWithOneRow();
    proxy.next(SWAP, appendingThen(3, Request::forward));

    assertThat(Ids.append(store, List.of(2L)).version()).isEqualTo(3);
    assertTable(3, 1L, 2L, 3L);
    assertThat(manifests()).hasSize(3);
  }

  private Handler appendingThen(long id, Handler next) {
    return request -> {
      Ids.append(open(bucket), List.of(id));
      return next.handle(request);
    };
  }

  @Test
  void aDenialAfterOnlyConflictsIsAPlainFailure() {
    Store store = tableWithOneRow();
    proxy.next(SWAP, reply(409, "ConditionalRequestConflict"), DENY);

    assertFails(Reason.STORE, () -> Ids.append(store, List.of(2L)))
        .hasMessageContainingAll("403", "staged");
    assertTable(1, 1L);
    assertThat(manifests()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDenialAfterADoubtLeavesTheOutcomeUnknown(boolean answered) throws IOException {
    Store store = tableWithOneRow();
    Handler doubt = answered ? reply(500, "InternalError") : DROP;
    AtomicReference<Request> delayed = new AtomicReference<>();
    proxy.every(
        SWAP, request -> (delayed.compareAndSet(null, request) ? doubt : DENY).handle(request));

    assertFails(Reason.COMMIT_UNKNOWN, () -> Ids.append(store, List.of(2L)));
    assertThat(delayed.get().forward().status()).isEqualTo(200);
    assertTable(2, 1L, 2L);
  }

  @ParameterizedTest
  @CsvSource({
    "PUT, 403, AccessDenied",
    "PUT, 404, NoSuchBucket",
    "GET, 403, AccessDenied",
    "GET, 404, NoSuchBucket",
    "GET, 500, InternalError"
  })
  void aSwapSurelyChangesNothingAfter(String method, int status, String code) {
    Store store = open(proxy.bucket());
    proxy.every(request -> request.is(method, Store.POINTER), reply(status, code));

    assertThatIOException()
        .isThrownBy(() -> store.swapPointer(null, StoreCalls.ONE))
        .isInstanceOf(Store.UnchangedException.class);
    assertThat(bucket.objects()).isEmpty();
  }

  @Test
  void sendsNoSwapWithoutAnEtag() {
    Store store = tableWithOneRow();
    proxy.every(
        request -> request.is("GET", Store.POINTER) && request.header("Range").isEmpty(),
        request -> new Reply(200, Map.of("ETag", List.of("")), request.forward().body()));

    assertFails(Reason.STORE, () -> Ids.append(store, List.of(2L))).hasMessageContaining("ETag");
    assertThat(proxy.takeRequests()).noneMatch(SWAP);
  }

  @Test
  void aLostReplyDoesNotFailTheProbe() {
    proxy.next(request -> request.is("PUT", "probe-"), landThen(DROP));

    Ids.append(open(proxy.bucket()), List.of(1L));
    assertThat(bucket.objects()).hasSize(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"If-None-Match", "If-Match"})
  void writesNothingToAServerThatIgnores(String condition) {
    proxy.every(
        request -> request.is("PUT", "") && !request.header(condition).isEmpty(),
        landThen(request -> new Reply(200, Map.of(), new byte[0])));

    assertFails(Reason.UNSUPPORTED, () -> Ids.append(open(proxy.bucket()), List.of(1L)))
        .hasMessageContaining("ignores");
    assertThat(takeRequests())
        .filteredOn(r -> r.startsWith("PUT"))
        .allMatch(r -> r.contains("probe-"));
    assertThat(bucket.objects()).isEmpty();
  }
}
