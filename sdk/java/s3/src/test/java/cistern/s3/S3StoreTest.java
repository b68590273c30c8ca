package cistern.s3;

import static cistern.testing.StoreCalls.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Bucket;
import cistern.testing.Ids;
import cistern.testing.MinIo;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.services.s3.S3Client;

class S3StoreTest {
  private final Bucket bucket = MinIo.newBucket();

  @ParameterizedTest
  @ValueSource(strings = {"", "/a table/100% +/"})
  void sharesATableWithTheCommandLineUnderTheDocumentedPolicies(String prefix) {
    String url = "s3://" + bucket.name() + prefix;
    Bucket writer =
        bucket.allowingOnly(
            "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload");
    Ids.append(S3Store.open(Stores.client(DefaultClient.builder(), writer), url), List.of(1L, 3L));

    bucket.cli().pipe(Ids.csv(List.of(2L)), "build", "-", "--to", url, "--append");
    bucket.cli().run("verify", url);
    assertThat(bucket.cli().run("scan", url, "--format", "csv"))
        .isEqualTo(Ids.csv(List.of(1L, 2L, 3L)));
    Bucket reader = bucket.allowingOnly("s3:GetObject");
    Store store = S3Store.open(Stores.client(DefaultClient.builder(), reader), url);
    assertThat(Ids.scan(Snapshot.open(store))).containsExactly(1L, 2L, 3L);
  }

  @ParameterizedTest
  @CsvSource({
    "/tmp/secret, starts with",
    "s3:///secret, BUCKET",
    "s3://me:secret@maps/roads, password",
    "s3://maps/roads?kms-key=secret, encryption",
    "s3://maps/../secret, prefix",
    "s3://maps/a//secret, prefix"
  })
  void refusesABadUrlWithoutQuotingIt(String url, String cause) {
    assertFails(Reason.INVALID, () -> S3Store.open(url))
        .hasMessageContaining(cause)
        .hasMessageNotContaining("secret");
  }

  @Test
  void aClosedClientIsAFailureOfTheStore() {
    S3Client client = Stores.client(DefaultClient.builder(), bucket);
    Store store = S3Store.open(client, bucket.url("t"));
    client.close();

    assertFails(Reason.STORE, () -> Snapshot.open(store));
  }
}
