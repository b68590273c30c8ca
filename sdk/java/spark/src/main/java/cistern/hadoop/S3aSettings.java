package cistern.hadoop;

import cistern.s3.internal.Clients;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.awscore.util.AwsHostNameUtils;
import software.amazon.awssdk.core.client.config.ClientOverrideConfiguration;
import software.amazon.awssdk.http.urlconnection.ProxyConfiguration;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** Turns S3A's settings into a client that reaches the same server in the same way. */
final class S3aSettings {
  private static final String PREFIX = "fs.s3a.";
  private static final String CENTRAL_ENDPOINT = "s3.amazonaws.com";
  private static final Pattern VPC_ENDPOINT =
      Pattern.compile("([a-z0-9-]+)\\.vpce\\.amazonaws\\.com(\\.cn)?$");

  private static final Set<String> OFF = Set.of("false");
  private static final Set<String> VERSION_4 =
      Set.of("aws4signertype", "awss3v4signertype", "aws4unsignedpayloadsignertype");

  /** Settings that the client cannot honour, unless they are empty or have one of these values. */
  private static final Map<String, Set<String>> RESTRICTED =
      new TreeMap<>(
          Map.of(
              "access.grants.enabled", OFF,
              "accesspoint.arn", Set.of(),
              "http.signer.enabled", OFF,
              "proxy.domain", Set.of(),
              "proxy.ssl.enabled", OFF,
              "s3.client.factory.impl", Set.of("org.apache.hadoop.fs.s3a.defaults3clientfactory"),
              "s3.signing-algorithm", VERSION_4,
              "signing-algorithm", VERSION_4));

  private final String bucket;
  private final Configuration conf;

  /** Takes a started file system's configuration, in which the bucket's overrides are applied. */
  S3aSettings(String bucket, Configuration conf) {
    this.bucket = bucket;
    this.conf = conf;
  }

  /** The name under which one bucket overrides a setting. */
  static String of(String bucket, String setting) {
    return PREFIX + "bucket." + bucket + "." + setting;
  }

  /** Whether the settings, as given to a file system, ask it for client-side encryption. */
  static boolean encryptsOnClient(String bucket, Configuration conf) {
    return Stream.of("encryption.algorithm", "server-side-encryption-algorithm")
        .map(name -> conf.getTrimmed(of(bucket, name), conf.getTrimmed(PREFIX + name, "")))
        .anyMatch(algorithm -> algorithm.toUpperCase(Locale.ROOT).startsWith("CSE"));
  }

  /** Names a setting that only S3A's own client can honour. */
  Optional<String> obstacle() throws IOException {
    for (Map.Entry<String, Set<String>> setting : RESTRICTED.entrySet()) {
      String value = text(setting.getKey()).toLowerCase(Locale.ROOT);
      if (!value.isEmpty() && !setting.getValue().contains(value)) {
        return Optional.of(PREFIX + setting.getKey());
      }
    }
    // The JDK sends a proxy no password when it opens a tunnel.
    boolean tunnels =
        !text("proxy.host").isEmpty()
            && endpoint().map(uri -> uri.getScheme().equals("https")).orElse(true);
    return tunnels && secret("proxy.username") != null
        ? Optional.of(PREFIX + "proxy.username with an HTTPS endpoint")
        : Optional.empty();
  }

  /** The canned ACL as S3 spells it, where S3A has BucketOwnerFullControl; or null. */
  @Nullable String acl() {
    String name = text("acl.default");
    return name.isEmpty() ? null : name.replaceAll("\\B(?=[A-Z])", "-").toLowerCase(Locale.ROOT);
  }

  S3Client newClient(AwsCredentialsProvider credentials) throws IOException {
    try {
      S3ClientBuilder client =
          Clients.builder()
              .credentialsProvider(credentials)
              .httpClientBuilder(transport())
              .overrideConfiguration(requests())
              .forcePathStyle(flag("path.style.access", false))
              .fipsEnabled(flag("endpoint.fips", false))
              .crossRegionAccessEnabled(flag("cross.region.access.enabled", true));
      endpoint().ifPresent(client::endpointOverride);
      region().map(Region::of).ifPresent(client::region);
      return client.build();
    } catch (RuntimeException e) {
      throw new IOException("making an S3 client from the fs.s3a settings: " + e, e);
    }
  }

  /** Empty for AWS's own, which the SDK picks by region. Spark 3.5 sets the central one unasked. */
  private Optional<URI> endpoint() {
    String endpoint = text("endpoint");
    String scheme = flag("connection.ssl.enabled", true) ? "https://" : "http://";
    return Optional.of(endpoint)
        .filter(text -> !text.isEmpty())
        .map(text -> URI.create(text.contains("://") ? text : scheme + text))
        .filter(uri -> !CENTRAL_ENDPOINT.equals(uri.getHost()));
  }

  /** A wrong guess costs a request: S3 answers with the bucket's region, and the SDK goes there. */
  private Optional<String> region() {
    String region = conf.getTrimmed(PREFIX + "endpoint.region");
    if (region != null && !region.isEmpty()) {
      return Optional.of(region);
    }
    if (region != null && text("endpoint").isEmpty()) {
      return Optional.empty(); // To S3A, the empty string means the SDK's own search.
    }
    return endpoint()
        .map(URI::getHost)
        .flatMap(S3aSettings::regionInHost)
        .or(() -> Optional.of(Region.US_EAST_1.id()));
  }

  private static Optional<String> regionInHost(String host) {
    Matcher vpc = VPC_ENDPOINT.matcher(host);
    return vpc.find()
        ? Optional.of(vpc.group(1))
        : AwsHostNameUtils.parseSigningRegion(host, "s3").map(Region::id);
  }

  private UrlConnectionHttpClient.Builder transport() throws IOException {
    ProxyConfiguration.Builder proxy = ProxyConfiguration.builder();
    if (!text("proxy.host").isEmpty()) {
      int port = conf.getInt(PREFIX + "proxy.port", 80);
      proxy
          .endpoint(URI.create("http://" + text("proxy.host") + ":" + port))
          .username(secret("proxy.username"))
          .password(secret("proxy.password"));
    }
    return UrlConnectionHttpClient.builder()
        .proxyConfiguration(proxy.build())
        .connectionTimeout(duration("connection.establish.timeout", 30_000))
        .socketTimeout(duration("connection.timeout", 200_000));
  }

  private ClientOverrideConfiguration requests() {
    int retries = conf.getInt(PREFIX + "attempts.maximum", 5);
    ClientOverrideConfiguration.Builder requests =
        ClientOverrideConfiguration.builder()
            .retryStrategy(
                AwsRetryStrategy.standardRetryStrategy().toBuilder()
                    .maxAttempts(retries + 1)
                    .build());
    if (flag("requester.pays.enabled", false)) {
      requests.putHeader("x-amz-request-payer", "requester");
    }
    for (String header : conf.getTrimmedStrings(PREFIX + "client.s3.custom.headers")) {
      String[] parts = header.split("=", 2);
      if (parts.length == 2) {
        requests.putHeader(
            parts[0].trim(), Stream.of(parts[1].split(";")).map(String::trim).toList());
      }
    }
    return requests.build();
  }

  private String text(String setting) {
    return conf.getTrimmed(PREFIX + setting, "");
  }

  private boolean flag(String setting, boolean otherwise) {
    return conf.getBoolean(PREFIX + setting, otherwise);
  }

  private Duration duration(String setting, long otherwiseMillis) {
    return Duration.ofMillis(
        conf.getTimeDuration(PREFIX + setting, otherwiseMillis, TimeUnit.MILLISECONDS));
  }

  /** S3A does not apply a bucket's overrides to what is in credential providers. */
  @Nullable String secret(String setting) throws IOException {
    for (String name :
        List.of(of(bucket, PREFIX + setting), of(bucket, setting), PREFIX + setting)) {
      char[] secret = conf.getPassword(name);
      if (secret != null && secret.length > 0) {
        return new String(secret).trim();
      }
    }
    return null;
  }
}
