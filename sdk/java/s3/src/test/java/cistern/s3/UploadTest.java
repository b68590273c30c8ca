package cistern.s3;

import static cistern.testing.Faults.DENY;
import static cistern.testing.Faults.DROP;
import static cistern.testing.Faults.landThen;
import static cistern.testing.Faults.reply;
import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.noise;
import static cistern.testing.StoreCalls.put;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import cistern.Store;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Request;
import java.io.IOException;
import java.util.Objects;
import java.util.Random;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.services.s3.S3Client;

@ResourceLock(UploadTest.UPLOADS)
class UploadTest extends ProxiedTest {
  /** MinIO lists the uploads of every bucket together. */
  static final String UPLOADS = "uploads in parts";

  static final int PART = 5 << 20;
  static final byte[] TWO_PARTS = noise(PART + 1);

  private static Predicate<Request> asks(String method, String inQuery) {
    return request ->
        request.is(method, "/t/x")
            && Objects.toString(request.uri().getQuery(), "").contains(inQuery);
  }

  @ParameterizedTest
  @ValueSource(ints = {PART, 2 * PART, 4 * PART + 1})
  void joinsWritesOfAnySize(int size) throws IOException {
    byte[] bytes = noise(size);
    Random random = new Random(size);
    try (Store.Upload upload = Stores.open(bucket).create("x")) {
      for (int at = 0; at < size; ) {
        int length = Math.min(size - at, random.nextInt(1 << random.nextInt(24)));
        upload.write(bytes, at, length);
        at += length;
      }
      upload.finish();
    }
    assertThat(bucket.get("t/x")).isEqualTo(bytes);
    assertThat(bucket.uploads()).isEmpty();
  }

  @Test
  void sendsPartsThroughAClientWithTheSdksDefaults() throws IOException {
    put(S3Store.open(Stores.client(S3Client.builder(), bucket), bucket.url("t")), "x", TWO_PARTS);
    assertThat(bucket.get("t/x")).isEqualTo(TWO_PARTS);
  }

  @Test
  void closingAbortsEvenOnAnInterruptedThread() throws IOException {
    try (Store.Upload upload = Stores.open(bucket).create("x")) {
      upload.write(TWO_PARTS, 0, TWO_PARTS.length);
      assertThat(bucket.uploads()).containsExactly("t/x");
      Thread.currentThread().interrupt();
    }
    assertThat(Thread.interrupted()).isTrue();
    assertThat(bucket.uploads()).isEmpty();
    assertThat(bucket.objects()).isEmpty();
  }

  @Test
  void holdsThreePartsAtMostAndCannotFinishWithoutOne() throws IOException {
    proxy.every(asks("PUT", "partNumber=1"), DENY);
    try (Store.Upload upload = Stores.open(proxy.bucket()).create("x")) {
      // Only a writer that waits for its first part sees the refusal.
      assertThatIOException()
          .isThrownBy(() -> upload.write(new byte[3 * PART + 1], 0, 3 * PART + 1))
          .withMessageContainingAll("/t/x", "403");
      assertThatIOException().isThrownBy(upload::finish);
    }
    assertThat(bucket.uploads()).isEmpty();
    assertThat(bucket.objects()).isEmpty();
  }

  @Test
  void sendsAPartAgain() throws IOException {
    proxy.next(asks("PUT", "partNumber"), DROP, reply(503, "SlowDown"), landThen(DROP));

    put(Stores.open(proxy.bucket()), "x", TWO_PARTS);
    assertThat(bucket.get("t/x")).isEqualTo(TWO_PARTS);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void knowsItsOwnObjectAfterALostReplyAndNoOthers(boolean inParts) throws IOException {
    byte[] bytes = inParts ? TWO_PARTS : ONE;
    Store store = Stores.open(proxy.bucket());
    proxy.next(inParts ? asks("POST", "uploadId") : asks("PUT", ""), landThen(DROP));

    put(store, "x", bytes);
    assertThatIOException().isThrownBy(() -> put(store, "x", bytes)).withMessageContaining("412");
    assertThat(bucket.get("t/x")).isEqualTo(bytes);
    assertThat(bucket.uploads()).isEmpty();
  }
}
