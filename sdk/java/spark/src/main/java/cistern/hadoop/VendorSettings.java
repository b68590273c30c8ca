package cistern.hadoop;

import cistern.s3.internal.Encryption;
import cistern.s3.internal.Retries;
import cistern.s3.internal.S3Objects;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;

/** The settings of Databricks' or EMR's file system for one bucket, as S3A would name them. */
final class VendorSettings {
  private static final String S3A = "fs.s3a.";
  private static final String EMRFS = "fs.s3.";
  private static final String ALGORITHM = "encryption.algorithm";
  private static final String KEY = "encryption.key";
  private static final String PROVIDERS = "aws.credentials.provider";
  private static final Set<String> SCHEMES = Set.of("s3", "s3a", "s3n");

  /** Databricks takes S3A's settings, and also these older names of them. */
  private static final Map<String, String> DATABRICKS_NAMES =
      Map.of(
          "canned.acl", "acl.default",
          "server-side-encryption-algorithm", ALGORITHM,
          "server-side-encryption.key", KEY,
          "server-side-encryption-kms-master-key-id", KEY);

  private static final Map<String, String> EMRFS_NAMES =
      Map.of(
          "awsAccessKeyId", "access.key",
          "awsSecretAccessKey", "secret.key",
          "canned.acl", "acl.default",
          "serverSideEncryption.kms.keyId", KEY,
          "useRequesterPaysHeader", "requester.pays.enabled");

  /** A commit that ignored one of these would be made as someone else, or in another way. */
  private static final List<String> DATABRICKS_OBSTACLES =
      List.of("encryption.context", "stsAssumeRole.arn");

  private static final List<String> EMRFS_OBSTACLES =
      List.of(
          "authorization.roleMapping",
          "consistent",
          "s3AccessGrants.enabled",
          "serverSideEncryption.kms.customEncryptionContext",
          "signerType");

  private final URI bucket;
  private final Configuration given;
  private final boolean emrfs;
  private final Configuration translated;
  private final S3aSettings asS3a;

  private VendorSettings(URI bucket, Configuration given, boolean emrfs) {
    this.bucket = bucket;
    this.given = given;
    this.emrfs = emrfs;
    translated = emrfs ? fromEmrfs() : fromDatabricks();
    asS3a = new S3aSettings(bucket.getHost(), translated);
  }

  /** Empty for any other file system, whose s3:// need not even mean S3. */
  static Optional<VendorSettings> of(FileSystem files, URI table) {
    String type = files.getClass().getName();
    boolean emrfs = type.startsWith("com.amazon.ws.emr.");
    boolean databricks =
        type.startsWith("com.databricks.") || type.startsWith("shaded.databricks.");
    if (!(emrfs || databricks) || !SCHEMES.contains(table.getScheme()) || table.getHost() == null) {
      return Optional.empty();
    }
    return Optional.of(new VendorSettings(table.resolve("/"), files.getConf(), emrfs));
  }

  /** Names a setting that only the file system's own client can honour. */
  Optional<String> obstacle() throws IOException {
    Optional<String> own =
        (emrfs ? EMRFS_OBSTACLES : DATABRICKS_OBSTACLES)
            .stream().filter(this::isOn).findFirst().map(name -> prefix() + name);
    return own.isPresent() ? own : asS3a.obstacle();
  }

  /** Names a setting by which objects could be read only with a key that the client holds. */
  Optional<String> privateEncryption() {
    if (emrfs) {
      return Optional.of("cse.enabled").filter(this::isOn).map(name -> EMRFS + name);
    }
    boolean isPrivate = algorithm().startsWith("CSE") || algorithm().equals("SSE-C");
    return isPrivate ? Optional.of(S3A + ALGORITHM) : Optional.empty();
  }

  /** Whether the job chooses its encryption: a KMS key, or none. */
  boolean choosesEncryption() {
    return algorithm().equals("AES256") || !translated.getTrimmed(S3A + KEY, "").isEmpty();
  }

  AwsCredentialsProvider credentials() throws IOException {
    return new NamedCredentials(bucket, emrfs ? given : translated, asS3a)
        .chain(List.copyOf(translated.getTrimmedStringCollection(S3A + PROVIDERS)));
  }

  S3Objects newObjects(AwsCredentialsProvider credentials) throws IOException {
    return new S3Objects(
        asS3a.newClient(credentials),
        bucket.getHost(),
        asS3a.acl(),
        new Encryption(algorithm(), translated.getTrimmed(S3A + KEY, ""), ""),
        Retries.BY_CLIENT);
  }

  private Configuration fromDatabricks() {
    Configuration conf = new Configuration(given);
    for (String scope : List.of(S3A, bucketPrefix())) {
      DATABRICKS_NAMES.forEach((old, name) -> copy(scope + old, conf, name));
      Stream.concat(DATABRICKS_NAMES.values().stream(), bucketOverrides())
          .forEach(name -> copy(scope + name, conf, name));
    }
    return conf;
  }

  private Stream<String> bucketOverrides() {
    return given.getPropsWithPrefix(bucketPrefix()).keySet().stream()
        .filter(name -> !DATABRICKS_NAMES.containsKey(name));
  }

  /** EMRFS ignores the fs.s3a settings, which a cluster has all the same. */
  private Configuration fromEmrfs() {
    Configuration conf = new Configuration(false);
    for (String scope : List.of(EMRFS, bucketPrefix())) {
      EMRFS_NAMES.forEach((own, name) -> copy(scope + own, conf, name));
    }
    copy("fs.s3n.endpoint", conf, "endpoint");
    copy("fs.s3n.ssl.enabled", conf, "connection.ssl.enabled");
    conf.set(S3A + "endpoint.region", "");
    conf.setStrings(
        S3A + PROVIDERS,
        text("customAWSCredentialsProvider"),
        NamedCredentials.KEYS,
        NamedCredentials.DEFAULT_CHAIN);
    if (isOn("enableServerSideEncryption")) {
      conf.set(S3A + ALGORITHM, conf.get(S3A + KEY) == null ? "AES256" : "SSE-KMS");
    }
    return conf;
  }

  private void copy(String from, Configuration into, String name) {
    String value = given.getTrimmed(from, "");
    if (!value.isEmpty()) {
      into.set(S3A + name, value);
    }
  }

  private String algorithm() {
    String algorithm = translated.getTrimmed(S3A + ALGORITHM, "").toUpperCase(Locale.ROOT);
    return algorithm.equals("AWS:KMS") ? "SSE-KMS" : algorithm;
  }

  private boolean isOn(String name) {
    return !text(name).isEmpty() && !text(name).equalsIgnoreCase("false");
  }

  private String text(String name) {
    return given.getTrimmed(bucketPrefix() + name, given.getTrimmed(prefix() + name, ""));
  }

  private String prefix() {
    return emrfs ? EMRFS : S3A;
  }

  private String bucketPrefix() {
    return prefix() + "bucket." + bucket.getHost() + ".";
  }
}
