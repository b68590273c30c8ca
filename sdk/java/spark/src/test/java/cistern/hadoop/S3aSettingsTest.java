package cistern.hadoop;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.TWO;
import static cistern.testing.StoreCalls.assertFails;
import static cistern.testing.StoreCalls.load;
import static cistern.testing.StoreCalls.put;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.catchThrowable;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Reply;
import cistern.testing.Proxy.Request;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.alias.CredentialProvider;
import org.apache.hadoop.security.alias.CredentialProviderFactory;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The client that swaps the pointer must act as S3A does, or refuse. */
class S3aSettingsTest extends ProxiedTest {
  private static void assertWritesAndSwaps(Store store) throws IOException {
    put(store, "x", ONE);
    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(store.swapPointer(ONE, TWO)).isTrue();
    assertThat(load(store, Store.POINTER)).isEqualTo(TWO);
  }

  @Test
  void aBucketsOwnSettingsWin() throws IOException {
    String own = "bucket." + bucket.name() + ".";
    assertWritesAndSwaps(
        Stores.open(
            proxy.bucket(),
            "secret.key=wrong",
            own + "secret.key=" + bucket.secretKey(),
            own + "endpoint=" + bucket.endpoint()));
    assertThat(takeRequests()).isEmpty();
  }

  @Test
  void anEndpointNeedsNoSchemeOrRegion() throws IOException {
    assertWritesAndSwaps(
        Stores.open(
            bucket,
            "endpoint=" + bucket.endpoint().getAuthority(),
            "connection.ssl.enabled=false",
            "endpoint.region"));
  }

  @Test
  void followsTheBucketToItsRegion() throws IOException {
    Reply moved =
        new Reply(
            301,
            Map.of("x-amz-bucket-region", List.of("eu-west-1")),
            Reply.error(301, "PermanentRedirect").body());
    proxy.every(
        request ->
            request.is("PUT", "") && !request.header("Authorization").contains("/eu-west-1/"),
        request -> moved);

    assertThat(Stores.open(proxy.bucket()).swapPointer(null, ONE)).isTrue();
    assertThat(bucket.get("t/current.json")).isEqualTo(ONE);
  }

  @Test
  void findsSecretsInACredentialProvider(@TempDir Path directory) throws IOException {
    Configuration conf = Stores.configure(bucket, "access.key", "secret.key");
    conf.set(
        CredentialProviderFactory.CREDENTIAL_PROVIDER_PATH,
        "localjceks://file" + directory + "/keys");
    CredentialProvider keys = CredentialProviderFactory.getProviders(conf).get(0);
    keys.createCredentialEntry("fs.s3a.access.key", bucket.accessKey().toCharArray());
    keys.createCredentialEntry("fs.s3a.secret.key", bucket.secretKey().toCharArray());
    keys.flush();

    assertWritesAndSwaps(HadoopStore.open(bucket.url("t"), conf));
  }

  @Test
  @Tag("smoke")
  void aSessionWithTheDocumentedActionsSuffices() throws IOException {
    assertWritesAndSwaps(
        Stores.open(
            bucket.allowingOnly(
                "s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload")));
  }

  @Test
  void asksAnyProviderAgainForEachRequest() throws IOException {
    String provider =
        System.getProperty("cistern.spark").startsWith("3.")
            ? "com.amazonaws.auth.SystemPropertiesCredentialsProvider"
            : "software.amazon.awssdk.auth.credentials.SystemPropertyCredentialsProvider";
    Store store = Stores.open(proxy.bucket(), "aws.credentials.provider=" + provider);
    try {
      for (int turn = 0; turn < 2; turn++) {
        Bucket session = bucket.allowingOnly("s3:*");
        System.setProperty("aws.accessKeyId", session.accessKey());
        System.setProperty("aws.secretKey", session.secretKey());
        System.setProperty("aws.secretAccessKey", session.secretKey());
        System.setProperty("aws.sessionToken", session.sessionToken());
        assertThat(store.swapPointer(turn == 0 ? null : ONE, ONE)).isTrue();
        assertThat(proxy.takeRequests())
            .allMatch(request -> request.header("Authorization").contains(session.accessKey()));
      }
    } finally {
      Stream.of("accessKeyId", "secretKey", "secretAccessKey", "sessionToken")
          .forEach(name -> System.clearProperty("aws." + name));
    }
  }

  @Test
  void anAnonymousUserSignsNothing() {
    String anonymous = "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider";
    Store store = Stores.open(proxy.bucket(), "aws.credentials.provider=" + anonymous);

    assertThatIOException().isThrownBy(store::checkSwap).withMessageContaining("403");
    assertThat(proxy.takeRequests()).map(r -> r.header("Authorization")).containsOnly("");
  }

  @ParameterizedTest
  @CsvSource({"AES256, '', AES256", "SSE-KMS, " + MinIo.KMS_KEY + ", aws:kms"})
  void encryptsThePointerAsS3aDoesTheData(String algorithm, String key, String stored)
      throws IOException {
    useHttps();
    assertWritesAndSwaps(
        Stores.open(proxy.bucket(), "encryption.algorithm=" + algorithm, "encryption.key=" + key));

    assertThat(bucket.head("t/current.json").firstValue("x-amz-server-side-encryption"))
        .contains(stored);
    assertThat(proxy.takeRequests())
        .filteredOn(request -> request.is("PUT", ""))
        .map(request -> request.header("x-amz-server-side-encryption-aws-kms-key-id"))
        .containsOnly(key);
  }

  @Test
  void sendsTheAclAndExtraHeaders() throws IOException {
    Stores.open(
            proxy.bucket(),
            "acl.default=BucketOwnerFullControl",
            "requester.pays.enabled=true",
            "client.s3.custom.headers=X-Team=maps, X-Job=roads")
        .swapPointer(null, ONE);

    Request swap =
        proxy.takeRequests().stream()
            .filter(r -> r.is("PUT", Store.POINTER))
            .findAny()
            .orElseThrow();
    assertThat(Stream.of("x-amz-acl", "x-amz-request-payer", "X-Team", "X-Job").map(swap::header))
        .containsExactly("bucket-owner-full-control", "requester", "maps", "roads");
  }

  @Test
  void goesThroughTheHttpProxy() throws IOException {
    int port = proxy.bucket().endpoint().getPort();
    Store store =
        Stores.open(
            bucket,
            "proxy.host=127.0.0.1",
            "proxy.port=" + port,
            "proxy.username=ann",
            "proxy.password=pass");

    assertThat(store.swapPointer(null, ONE)).isTrue();
    assertThat(proxy.takeRequests())
        .filteredOn(request -> request.is("PUT", Store.POINTER))
        .map(request -> request.header("Proxy-Authorization"))
        .containsExactly("Basic YW5uOnBhc3M=");
  }

  @Test
  void givesUpOnASilentServerInTheTimeSet() throws IOException {
    Store store = Stores.open(proxy.bucket(), "connection.timeout=1500");
    store.checkSwap();
    proxy.every(
        request -> request.is("PUT", ""),
        request -> {
          LockSupport.parkNanos(Duration.ofSeconds(30).toNanos());
          throw new IOException("too late");
        });

    assertThatIOException()
        .isThrownBy(() -> store.swapPointer(null, ONE))
        .isNotInstanceOf(Store.UnchangedException.class)
        .withMessageContaining("timed out");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"signing-algorithm=NoOpSignerType", "proxy.ssl.enabled=true", "proxy.domain=CORP"})
  void onlyStagesWithASettingThatItCannotHonour(String setting) {
    Store store = Stores.open(proxy.bucket(), setting);

    assertFails(Reason.UNSUPPORTED, store::checkSwap)
        .hasMessageContainingAll("fs.s3a." + setting.split("=")[0], "publish=false");
    assertThat(takeRequests()).isEmpty();
  }

  @Test
  void refusesClientSideEncryption() {
    String setting = "bucket." + bucket.name() + ".encryption.algorithm=CSE-KMS";

    assertFails(Reason.UNSUPPORTED, () -> Stores.open(bucket, setting))
        .hasMessageContaining("client-side");
  }

  @Test
  void onlyStagesThroughATunnelThatNeedsAPassword() throws IOException {
    useHttps();
    String port = "proxy.port=" + proxy.bucket().endpoint().getPort();
    Store store =
        Stores.open(
            proxy.bucket(),
            "proxy.host=127.0.0.1",
            port,
            "proxy.username=ann",
            "proxy.password=pass");

    assertFails(Reason.UNSUPPORTED, store::checkSwap).hasMessageContaining("fs.s3a.proxy.username");
  }

  @Test
  void refusesToCommitWhereS3aDoesNotLook() {
    proxy.every(request -> request.is("HEAD", "probe-"), request -> Reply.error(404, "NoSuchKey"));

    assertFails(Reason.UNSUPPORTED, Stores.open(proxy.bucket())::checkSwap)
        .hasMessageContaining("fs.s3a.endpoint");
    assertThat(bucket.objects()).isEmpty();
  }

  @Test
  void noFailureShowsASecret() {
    Bucket session = bucket.allowingOnly("s3:GetObject");
    List<Throwable> failures = new ArrayList<>();
    for (Store store : List.of(Stores.open(session), Stores.open(session, "secret.key=hunter2"))) {
      failures.add(catchThrowable(store::checkSwap));
      failures.add(catchThrowable(() -> put(store, "x", ONE)));
      failures.add(catchThrowable(() -> store.delete("x")));
    }

    assertThat(failures)
        .doesNotContainNull()
        .map(Throwables::getStackTrace)
        .allSatisfy(
            trace ->
                assertThat(trace)
                    .doesNotContain("hunter2", session.secretKey(), session.sessionToken()));
  }
}
