package cistern.hadoop;

import static cistern.testing.StoreCalls.ONE;
import static cistern.testing.StoreCalls.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.CisternException.Reason;
import cistern.Store;
import cistern.read.Snapshot;
import cistern.testing.Bucket;
import cistern.testing.Ids;
import cistern.testing.MinIo;
import cistern.testing.OpaqueFileSystem;
import cistern.testing.ProxiedTest;
import cistern.testing.Proxy.Reply;
import cistern.testing.StoreCalls;
import cistern.write.Compaction;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import com.amazon.ws.emr.standin.EmrFileSystem;
import com.databricks.standin.DatabricksFileSystem;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.conf.Configured;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Stand-ins for Databricks' and EMR's file systems. Only the driver's client uses the proxy. */
class VendorTest extends ProxiedTest {
  private static final String PROVIDERS = "fs.s3a.aws.credentials.provider";
  private static final String SHADED = "shaded.databricks.org.apache.hadoop.fs.s3a.";

  private final String table = "s3://" + bucket.name() + "/t";

  private Configuration databricks(Bucket keys) {
    Configuration conf = OpaqueFileSystem.serving(bucket, DatabricksFileSystem.class);
    keys.settings().forEach(conf::set);
    conf.set("fs.s3a.endpoint", proxy.bucket().endpoint().toString());
    conf.set(PROVIDERS, SHADED + "TemporaryAWSCredentialsProvider");
    return conf;
  }

  private Configuration emr() {
    Configuration conf = OpaqueFileSystem.serving(bucket, EmrFileSystem.class);
    conf.set("fs.s3n.endpoint", proxy.bucket().endpoint().getAuthority());
    conf.set("fs.s3n.ssl.enabled", "false");
    conf.set("fs.s3.awsAccessKeyId", bucket.accessKey());
    conf.set("fs.s3.awsSecretAccessKey", bucket.secretKey());
    return conf;
  }

  /** NAME=VALUE pairs, with spaces between, in which BUCKET and KMS stand for those names. */
  private Configuration configure(String vendor, String settings) {
    Configuration conf = vendor.equals("emr") ? emr() : databricks(bucket);
    for (String setting : settings.split(" +")) {
      String[] parts =
          setting.replace("BUCKET", bucket.name()).replace("=KMS", "=" + MinIo.KMS_KEY).split("=");
      conf.set(parts[0], parts[1]);
    }
    return conf;
  }

  private void assertCommits(Configuration conf, String accessKey) {
    Store store = HadoopStore.open(table, conf);
    Ids.append(store, List.of(1L));
    Ids.append(store, List.of(2L));
    assertThat(Compaction.run(store, Policy.FULL, Workers.here(store))).isPresent();

    assertThat(Ids.scan(Snapshot.open(store))).containsExactly(1L, 2L);
    assertThat(store.toString()).isEqualTo(table);
    assertThat(proxy.takeRequests())
        .anyMatch(
            request -> request.is("PUT", Store.POINTER) && !request.header("If-Match").isEmpty())
        .allMatch(request -> request.header("Authorization").contains(accessKey));
    bucket.cli().run("verify", table);
  }

  private void assertOnlyStages(Configuration conf, String why) {
    Store store = HadoopStore.open(table, conf);
    assertFails(Reason.UNSUPPORTED, () -> Ids.append(store, List.of(1L)))
        .hasMessageContainingAll(conf.get("fs.s3.impl"), why, "publish=false", "cistern publish")
        .hasMessageNotContaining(bucket.secretKey());
    assertThat(bucket.objects()).isEmpty();

    Write write = Write.begin(store, Ids.SCHEMA, Ids.APPEND.publish(false));
    write.finish(Ids.parts(write, store, List.of(1L)));
    bucket.cli().run("publish", table, write.id());
    assertThat(Ids.scan(Snapshot.open(store))).containsExactly(1L);
  }

  @Test
  @Tag("smoke")
  void databricksCommitsWithABucketsOwnKeys() {
    Bucket session = bucket.allowingOnly("s3:*");
    Configuration conf = databricks(bucket);
    session
        .settings()
        .forEach(
            (name, value) -> {
              if (!name.equals("fs.s3a.endpoint")) {
                conf.set(name.replace("fs.s3a.", "fs.s3a.bucket." + bucket.name() + "."), value);
              }
            });
    assertCommits(conf, session.accessKey());
  }

  @Test
  @Tag("smoke")
  void emrCommitsWithItsOwnSettingsAndNotThoseOfS3a() {
    assertCommits(
        configure(
            "emr", "fs.s3a.signing-algorithm=Other fs.s3a.access.key=other fs.s3.consistent=false"),
        bucket.accessKey());
  }

  @Test
  void emrFallsBackOnTheDefaultChain() {
    Configuration conf = emr();
    conf.unset("fs.s3.awsAccessKeyId");
    System.setProperty("aws.accessKeyId", bucket.accessKey());
    System.setProperty("aws.secretAccessKey", bucket.secretKey());
    try {
      assertCommits(conf, bucket.accessKey());
    } finally {
      Stream.of("aws.accessKeyId", "aws.secretAccessKey").forEach(System::clearProperty);
    }
  }

  /** A provider of the shape that EMR asks for, with the first SDK's getters. */
  public static final class CustomProvider extends Configured {
    /** Session credentials. */
    public record Keys(String getAWSAccessKeyId, String getAWSSecretKey, String getSessionToken) {}

    public Keys getCredentials() {
      String[] keys = getConf().getStrings("custom.keys");
      return new Keys(keys[0], keys[1], keys[2]);
    }
  }

  @ParameterizedTest
  @CsvSource({"emr, fs.s3.customAWSCredentialsProvider", "databricks, " + PROVIDERS})
  void aCustomProviderIsAsked(String vendor, String setting) {
    Bucket session = bucket.allowingOnly("s3:*");
    Configuration conf = configure(vendor, setting + "=" + CustomProvider.class.getName());
    conf.setStrings(
        "custom.keys", session.accessKey(), session.secretKey(), session.sessionToken());
    assertCommits(conf, session.accessKey());
  }

  @ParameterizedTest
  @CsvSource({
    "emr, fs.s3.enableServerSideEncryption=true, AES256",
    "emr, fs.s3.bucket.BUCKET.enableServerSideEncryption=true fs.s3.serverSideEncryption.kms.keyId=KMS, aws:kms",
    "databricks, fs.s3a.server-side-encryption-algorithm=SSE-KMS fs.s3a.encryption.key=other"
        + " fs.s3a.bucket.BUCKET.server-side-encryption.key=KMS, aws:kms"
  })
  void thePointerIsEncryptedAsTheDataIs(String vendor, String settings, String algorithm) {
    Ids.append(HadoopStore.open(table, configure(vendor, settings)), List.of(1L));

    assertThat(proxy.takeRequests())
        .filteredOn(request -> request.is("PUT", Store.POINTER))
        .singleElement()
        .satisfies(
            put -> {
              assertThat(put.header("x-amz-server-side-encryption")).isEqualTo(algorithm);
              assertThat(put.header("x-amz-server-side-encryption-aws-kms-key-id"))
                  .isEqualTo(algorithm.equals("AES256") ? "" : MinIo.KMS_KEY);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "emr, fs.s3.cse.enabled=true",
    "databricks, fs.s3a.server-side-encryption-algorithm=SSE-C"
  })
  void nothingIsWrittenThatOthersCouldNotRead(String vendor, String setting) {
    Store store = HadoopStore.open(table, configure(vendor, setting));

    assertFails(Reason.UNSUPPORTED, store::checkSwap).hasMessageContaining("could not undo");
    assertFails(Reason.UNSUPPORTED, () -> StoreCalls.put(store, "x", ONE));
    assertThat(bucket.objects()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "emr, fs.s3.authorization.roleMapping=roles, fs.s3.authorization.roleMapping",
    "emr, fs.s3.customAWSCredentialsProvider=not.Here, not.Here",
    "databricks, fs.s3a.bucket.BUCKET.stsAssumeRole.arn=role, fs.s3a.stsAssumeRole.arn",
    "databricks, fs.s3a.signing-algorithm=Other, fs.s3a.signing-algorithm"
  })
  void aSettingThatCannotBeHonouredLeavesStaging(String vendor, String setting, String why) {
    assertOnlyStages(configure(vendor, setting), why);
    assertThat(takeRequests()).isEmpty();
  }

  @Test
  void noCredentialsLeaveStaging() {
    Configuration conf = databricks(bucket);
    conf.unset("fs.s3a.access.key");
    assertOnlyStages(conf, "no credentials");
  }

  @Test
  void credentialsThatMayNotWriteLeaveStaging() {
    assertOnlyStages(databricks(bucket.allowingOnly("s3:GetObject")), "are refused");
  }

  @Test
  void aClientThatWritesElsewhereLeavesStaging() {
    Set<String> probes = ConcurrentHashMap.newKeySet();
    proxy.every(
        request -> request.method().equals("PUT"),
        request ->
            request.header("If-Match").isEmpty() && probes.add(request.uri().getPath())
                ? new Reply(200, Map.of(), new byte[0])
                : Reply.error(412, "PreconditionFailed"));
    assertOnlyStages(databricks(bucket), "cannot see");
  }

  @Test
  void anUnknownFileSystemIsNamedAndNothingIsSentForIt() {
    Configuration conf = databricks(bucket);
    conf.set("fs.s3.impl", OpaqueFileSystem.class.getName());
    assertOnlyStages(conf, "a commit needs");
    assertThat(takeRequests()).isEmpty();
  }

  @Test
  void refusesToDropATablesKey() {
    String withKey = table + "?kms-key=" + MinIo.KMS_KEY;
    bucket.cli().pipe("id\n1", "build", "-", "--to", withKey, "--key", "id");

    assertFails(Reason.UNSUPPORTED, HadoopStore.open(table, emr())::checkSwap)
        .hasMessageContaining(MinIo.KMS_KEY);
    assertThat(bucket.objects()).noneMatch(key -> key.contains("probe-"));
  }
}
