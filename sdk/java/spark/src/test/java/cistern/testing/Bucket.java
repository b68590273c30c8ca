package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;

/** A bucket in {@link MinIo}, and the ways to reach it. */
public record Bucket(String name, URI endpoint, String accessKey, String secretKey) {
  private static final String REGION = "us-east-1";
  private static final Pattern KEY = Pattern.compile("<Key>(.*?)</Key>");

  /** The s3a:// URL of a table. {@link Cli} takes it too. */
  public String url(String table) {
    return "s3a://" + name + "/" + table;
  }

  /** The fs.s3a.* settings. In a SparkConf, each name needs the prefix "spark.hadoop.". */
  public Map<String, String> settings() {
    return Map.of(
        "fs.s3a.endpoint", endpoint.toString(),
        "fs.s3a.endpoint.region", REGION,
        "fs.s3a.path.style.access", "true",
        "fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key", accessKey,
        "fs.s3a.secret.key", secretKey,
        "fs.s3a.attempts.maximum", "1",
        "fs.s3a.retry.limit", "1",
        "fs.s3a.retry.interval", "10ms");
  }

  /** A new configuration with the {@link #settings}. */
  public Configuration configuration() {
    Configuration configuration = new Configuration();
    settings().forEach(configuration::set);
    return configuration;
  }

  /** The command line, pointed at this bucket's server. */
  public Cli cli() {
    return new Cli(
        Map.of(
            "AWS_ENDPOINT_URL", endpoint.toString(),
            "AWS_REGION", REGION,
            "AWS_ACCESS_KEY_ID", accessKey,
            "AWS_SECRET_ACCESS_KEY", secretKey));
  }

  /** The keys of the first thousand objects, directory markers included. */
  public List<String> objects() {
    return keysAt("");
  }

  /** The keys of the multipart uploads that are neither completed nor aborted. */
  public List<String> uploads() {
    return keysAt("?uploads");
  }

  /** An object's bytes. */
  public byte[] get(String key) {
    return MinIo.send(this, "GET", key).body();
  }

  /** An object's headers. */
  public HttpHeaders head(String key) {
    return MinIo.send(this, "HEAD", key).headers();
  }

  private List<String> keysAt(String resource) {
    return KEY.matcher(new String(get(resource), UTF_8)).results().map(m -> m.group(1)).toList();
  }

  @Override
  public String toString() {
    return name;
  }
}
