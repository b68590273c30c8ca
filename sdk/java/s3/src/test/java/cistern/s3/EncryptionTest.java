package cistern.s3;

import static cistern.testing.Faults.DENY;
import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.put;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.Store;
import cistern.testing.Ids;
import cistern.testing.MinIo;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Reply;
import cistern.testing.Proxy.Request;
import java.io.IOException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;

/** A store has no settings for encryption, and must keep the table's. */
class EncryptionTest extends ProxiedTest {
  private static final String MODE = "x-amz-server-side-encryption";
  private static final String KEY = MODE + "-aws-kms-key-id";
  private static final String ARN = "arn:aws:kms:" + MinIo.KMS_KEY;
  private static final String KMS = "?kms-key=" + MinIo.KMS_KEY;

  private void build(String query, String... flags) {
    Stream<String> build = Stream.of("build", "-", "--to", bucket.url("t") + query, "--key", "id");
    bucket
        .cli()
        .pipe(Ids.csv(List.of(1L)), Stream.concat(build, Stream.of(flags)).toArray(String[]::new));
  }

  private List<Request> putsOfAnAppend(Store store, long id) {
    proxy.takeRequests();
    Ids.append(store, List.of(id));
    return proxy.takeRequests().stream().filter(request -> request.is("PUT", "")).toList();
  }

  @Test
  void aLongLivedStoreFollowsTheTablesModeKeyAndContext() {
    Store store = Stores.open(proxy.bucket());
    build("?sse=AES256");
    assertThat(putsOfAnAppend(store, 2)).map(put -> put.header(MODE)).containsOnly("AES256");

    build(KMS + "&kms-context=team=maps", "--force");
    String context = Base64.getEncoder().encodeToString("{\"team\":\"maps\"}".getBytes(UTF_8));
    for (long id = 2; id <= 3; id++) {
      assertThat(putsOfAnAppend(store, id))
          .map(put -> put.header(KEY) + " " + put.header(MODE + "-context"))
          .containsOnly(ARN + " " + context);
    }
    bucket.cli().run("verify", bucket.url("t"));
  }

  @Test
  void keepsABucketKey() {
    build(KMS);
    String header = MODE + "-bucket-key-enabled";
    // MinIO has no bucket keys.
    proxy.every(
        request -> request.is("GET", Store.POINTER),
        request -> {
          Reply reply = request.forward();
          Map<String, List<String>> headers = new HashMap<>(reply.headers());
          headers.put(header, List.of("true"));
          return new Reply(reply.status(), headers, reply.body());
        });

    assertThat(putsOfAnAppend(Stores.open(proxy.bucket()), 2))
        .map(put -> put.header(header))
        .containsOnly("true");
  }

  @Test
  @ResourceLock(UploadTest.UPLOADS)
  void aStoreThatHasReadNothingEncryptsItsParts() throws IOException {
    build(KMS);
    put(Stores.open(bucket), "x", UploadTest.TWO_PARTS);
    assertThat(bucket.head("t/x").firstValue(KEY)).contains(ARN);

    // As MinIO does under a policy that demands the header.
    proxy.every(request -> !request.is("GET", "") && request.header(KEY).isEmpty(), DENY);
    put(Stores.open(proxy.bucket()), "y", UploadTest.TWO_PARTS);
    assertThat(bucket.get("t/y")).isEqualTo(UploadTest.TWO_PARTS);
  }

  @Test
  void aFirstPointerTakesTheKeyOfTheWriteThatItPublishes() throws IOException {
    build(KMS, "--no-publish");
    String index =
        bucket.objects().stream()
            .filter(key -> key.endsWith("/range.index"))
            .findAny()
            .orElseThrow();

    Store store = Stores.open(bucket);
    load(store, index.substring("t/".length()));
    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(bucket.head("t/current.json").firstValue(KEY)).contains(ARN);
  }
}
