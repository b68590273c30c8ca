package cistern.hadoop;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.TWO;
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
import cistern.testing.Proxy.Reply;
import cistern.testing.Proxy.Request;
import cistern.testing.StoreCalls;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What each call sends to S3, and what it leaves there. */
class S3aRequestsTest extends ProxiedTest {
  private static final String SMALL_PARTS = "multipart.size=5242880";

  @Test
  @Tag("smoke")
  void aReadIsOneGetOfItsOwnBytes() throws IOException {
    put(Stores.open(bucket), "x", noise(1_000_000));
    Store store = Stores.open(proxy.bucket());

    read(store, "x", 0, 10);
    read(store, "x", 500_000, 200_000);
    read(store, "x", 999_999, 1);
    assertThat(takeRequests())
        .containsExactly(
            "GET x bytes=0-9", "GET x bytes=500000-699999", "GET x bytes=999999-999999");
    load(store, "x");
    assertThat(takeRequests()).singleElement().asString().startsWith("GET x");
  }

  @Test
  void aServerThatIgnoresRangeIsRefusedBeforeADataFileIsRead() throws IOException {
    bucket.cli().pipe("id\n1", "build", "-", "--to", bucket.url("t"), "--key", "id");
    Store direct = Stores.open(bucket);
    Store store = Stores.open(proxy.bucket());
    proxy.every(
        request -> request.method().equals("GET"),
        request -> {
          byte[] whole = load(direct, request.uri().getPath().split("/t/", 2)[1]);
          return new Reply(200, Map.of("ETag", List.of("\"1\"")), whole);
        });
    StoreCalls.assertFails(Reason.UNSUPPORTED, () -> Snapshot.open(store))
        .hasMessageContaining("ignores Range");

    proxy.every(request -> true, Request::forward);
    Snapshot.open(store).close();
    takeRequests();
    Snapshot.open(Stores.open(proxy.bucket())).close();
    assertThat(takeRequests()).as("once the server has passed").hasSize(3);
  }

  @Test
  void everyCallGivesItsConnectionBack() throws IOException {
    put(Stores.open(bucket), "x", noise(1000));

    for (int i = 0; i < 10; i++) {
      Store store = Stores.open(proxy.bucket());
      read(store, "x", i, 100);
      load(store, "x");
      assertThatIOException().isThrownBy(() -> store.open("absent"));
    }
    assertThat(proxy.takeRequests().stream().map(Request::clientPort).distinct()).hasSize(1);
  }

  @Test
  void aSwapIsAGetAndAPutAfterOneProbe() throws IOException {
    Store store = Stores.open(proxy.bucket());
    store.checkSwap();
    assertThat(takeRequests())
        .map(request -> request.replaceAll("probe-[0-9a-f]{32}", "probe"))
        .containsExactly(
            "HEAD current.json",
            "PUT probe",
            "PUT probe",
            "PUT probe",
            "HEAD probe",
            "DELETE probe");

    store.swapPointer(null, ONE);
    String etag = bucket.head("t/current.json").firstValue("ETag").orElseThrow();
    store.swapPointer(ONE, TWO);
    List<Request> requests = proxy.takeRequests();
    assertThat(requests).map(Request::method).containsExactly("GET", "PUT", "GET", "PUT");
    assertThat(requests).map(request -> request.header("Expect")).containsOnly("");
    assertThat(requests.get(1).header("If-None-Match")).isEqualTo("*");
    assertThat(requests.get(3).header("If-Match")).isEqualTo(etag);
    assertThat(bucket.objects()).containsExactly("t/current.json");
  }

  @Test
  void deletingLeavesNoDirectoryMarker() throws IOException {
    Store store = Stores.open(proxy.bucket());
    put(store, "data/0-a/x", ONE);
    assertThat(takeRequests()).last().isEqualTo("PUT data/0-a/x");

    store.delete("data/0-a/x");
    assertThat(takeRequests()).containsExactly("DELETE data/0-a/x");
    assertThat(bucket.objects()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLongUploadStreamsAndCanBeAborted(boolean interrupted) throws Exception {
    byte[] bytes = noise(6 << 20);
    try (Store.Upload upload = Stores.open(bucket, SMALL_PARTS).create("x")) {
      upload.write(bytes, 0, bytes.length);
      assertThat(bucket.uploads()).containsExactly("t/x");
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    } finally {
      assertThat(Thread.interrupted()).isEqualTo(interrupted);
    }
    assertThat(bucket.uploads()).isEmpty();
    assertThat(bucket.objects()).isEmpty();
  }

  @Test
  void anUploadInPartsIsWholeOrAbsent() throws IOException {
    Store store = Stores.open(proxy.bucket(), SMALL_PARTS);
    byte[] bytes = put(store, "whole", noise(6 << 20));
    assertThat(Arrays.mismatch(load(store, "whole"), bytes)).isNegative();

    proxy.every(
        request -> request.uri().toString().contains("partNumber=2"),
        request -> Reply.error(403, "AccessDenied"));
    assertThatIOException().isThrownBy(() -> put(store, "broken", bytes));
    assertThat(bucket.objects()).containsExactly("t/whole");
    assertThat(bucket.uploads()).isEmpty();
  }

  @Test
  void onlyAMissingKeyIsAbsent() {
    Store inNoBucket = HadoopStore.open("s3a://no-such-bucket/t", Stores.configure(bucket));
    proxy.every(request -> true, request -> Reply.error(403, "AccessDenied"));

    for (Store store : List.of(inNoBucket, Stores.open(proxy.bucket()))) {
      assertThatIOException()
          .isThrownBy(() -> store.open(Store.POINTER))
          .isNotInstanceOf(NoSuchFileException.class);
    }
  }
}
