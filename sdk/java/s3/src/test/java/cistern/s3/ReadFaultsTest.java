package cistern.s3;

import static cistern.testing.Faults.DROP;
import static cistern.testing.Faults.reply;
import static cistern.testing.StoreCalls.assertFails;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.noise;
import static cistern.testing.StoreCalls.put;
import static cistern.testing.StoreCalls.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy;
import cistern.testing.Proxy.Delivery;
import cistern.testing.Proxy.Handler;
import cistern.testing.Proxy.Reply;
import cistern.testing.Proxy.Request;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ReadFaultsTest extends ProxiedTest {
  private static final Predicate<Request> GET = request -> request.is("GET", "");
  private static final byte[] BYTES = noise(1000);

  private Store store;

  @BeforeEach
  void putAnObject() throws IOException {
    store = Stores.open(proxy.bucket());
    put(store, "x", BYTES);
    takeRequests();
  }

  static Stream<Named<Handler>> passingFaults() {
    return Stream.of(
        Named.of("no reply", DROP),
        Named.of(
            "silence",
            request -> {
              Proxy.stall();
              return request.forward();
            }),
        Named.of(
            "a body that breaks off",
            request -> request.forward().with(Delivery.HALF_THEN_HANG_UP)),
        Named.of("a body that stalls", request -> request.forward().with(Delivery.HALF_THEN_STALL)),
        Named.of("500", reply(500, "InternalError")),
        Named.of("503", reply(503, "SlowDown")));
  }

  /** The limit is under the HTTP client's own timeout, which would hide the lack of the store's. */
  @ParameterizedTest
  @MethodSource("passingFaults")
  @Timeout(29)
  void readsDespite(Handler fault) throws IOException {
    proxy.next(GET, fault);
    assertThat(read(store, "x", 10, 500)).isEqualTo(Arrays.copyOfRange(BYTES, 10, 510));
    proxy.next(GET, fault);
    assertThat(load(store, "x")).isEqualTo(BYTES);
    assertThat(takeRequests()).hasSizeGreaterThanOrEqualTo(4);
  }

  /** A TLS socket can make whoever closes it wait for its reader. */
  @Test
  @Timeout(29)
  void breaksAStalledBodyUnderTls() throws IOException {
    useHttps();
    proxy.next(GET, request -> request.forward().with(Delivery.HALF_THEN_STALL));

    assertThat(load(Stores.open(proxy.bucket()), "x")).isEqualTo(BYTES);
  }

  @Test
  void aBodyThatAlwaysBreaksOffIsNotAShortObject() {
    proxy.every(GET, request -> request.forward().with(Delivery.HALF_THEN_HANG_UP));

    assertThatIOException()
        .isThrownBy(() -> read(store, "x", 0, 500))
        .isExactlyInstanceOf(IOException.class)
        .withMessageContainingAll("/t/x", "cut off");
  }

  @Test
  void refusesAServerThatIgnoresRange() throws IOException {
    proxy.every(GET, request -> new Reply(200, Map.of(), BYTES));

    assertFails(Reason.UNSUPPORTED, () -> read(store, "x", 10, 5)).hasMessageContaining("Range");
    assertFails(Reason.UNSUPPORTED, () -> read(store, "x", 0, 5));
    assertThat(read(store, "x", 0, BYTES.length)).isEqualTo(BYTES);
  }

  @Test
  void refusesOtherBytesThanItAskedFor() {
    Map<String, List<String>> headers = Map.of("Content-Range", List.of("bytes 0-4/1000"));
    proxy.every(GET, request -> new Reply(206, headers, Arrays.copyOf(BYTES, 5)));

    assertThatIOException()
        .isThrownBy(() -> read(store, "x", 10, 5))
        .isExactlyInstanceOf(IOException.class)
        .withMessageContainingAll("10-14", "0-4/1000");
  }

  @Test
  void onlyAMissingKeyMeansThatThereIsNoTable() {
    assertFails(Reason.NO_TABLE, () -> Snapshot.open(store));

    Store forbidden = Stores.open(bucket.allowingOnly("s3:PutObject"));
    assertFails(Reason.STORE, () -> Snapshot.open(forbidden)).hasMessageContaining("403");
    Store inNoBucket = S3Store.open(Stores.client(DefaultClient.builder(), bucket), "s3://none/t");
    assertFails(Reason.STORE, () -> Snapshot.open(inNoBucket)).hasMessageContaining("bucket");
    proxy.every(GET, request -> new Reply(404, Map.of(), new byte[0]));
    assertFails(Reason.STORE, () -> Snapshot.open(store)).hasMessageContaining("404");
  }

  @Test
  void anInterruptEndsTheRetriesAndStays() {
    Thread reader = Thread.currentThread();
    proxy.every(
        GET,
        request -> {
          reader.interrupt();
          return Reply.error(503, "SlowDown");
        });

    assertThatIOException().isThrownBy(() -> load(store, "x"));
    assertThat(Thread.interrupted()).isTrue();
    assertThat(takeRequests()).hasSize(1);
  }
}
