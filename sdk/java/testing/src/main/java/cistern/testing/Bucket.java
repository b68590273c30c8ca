package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpHeaders;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A bucket in {@link MinIo}, and the ways to reach it. */
public record Bucket(
    String name, URI endpoint, String accessKey, String secretKey, String sessionToken) {
  static final String REGION = "us-east-1";

  /** The s3a:// URL of a table. {@link Cli} takes it too. */
  public String url(String table) {
    return "s3a://" + name + "/" + table;
  }

  /** The fs.s3a.* settings. In a SparkConf, each name needs the prefix "spark.hadoop.". */
  public Map<String, String> settings() {
    String provider = sessionToken.isEmpty() ? "Simple" : "Temporary";
    return Map.of(
        "fs.s3a.endpoint",
        endpoint.toString(),
        "fs.s3a.endpoint.region",
        REGION,
        "fs.s3a.path.style.access",
        "true",
        "fs.s3a.aws.credentials.provider",
        "org.apache.hadoop.fs.s3a." + provider + "AWSCredentialsProvider",
        "fs.s3a.access.key",
        accessKey,
        "fs.s3a.secret.key",
        secretKey,
        "fs.s3a.session.token",
        sessionToken,
        "fs.s3a.attempts.maximum",
        "1",
        "fs.s3a.retry.limit",
        "1",
        "fs.s3a.retry.interval",
        "10ms");
  }

  /** The command line, pointed at this bucket's server. */
  public Cli cli() {
    return new Cli(
        Map.of(
            "AWS_ENDPOINT_URL", endpoint.toString(),
            "AWS_REGION", REGION,
            "AWS_ACCESS_KEY_ID", accessKey,
            "AWS_SECRET_ACCESS_KEY", secretKey,
            "AWS_SESSION_TOKEN", sessionToken));
  }

  /** The keys of the first thousand objects, directory markers included. */
  public List<String> objects() {
    return elements("Key", get(""));
  }

  /** The keys of the multipart uploads that are neither completed nor aborted. */
  public List<String> uploads() {
    return elements("Key", get("?uploads="));
  }

  /** An object's bytes. */
  public byte[] get(String key) {
    return SignedRequests.send(this, "s3", "GET", "/" + name + "/" + key, "").body();
  }

  /** An object's headers. */
  public HttpHeaders head(String key) {
    return SignedRequests.send(this, "s3", "HEAD", "/" + name + "/" + key, "").headers();
  }

  /**
   * The same bucket, with temporary keys that allow listing it, and these actions on its objects.
   */
  public Bucket allowingOnly(String... actions) {
    String policy =
        """
        {"Version": "2012-10-17", "Statement": [
          {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::%1$s"},
          {"Effect": "Allow", "Action": ["%2$s"], "Resource": "arn:aws:s3:::%1$s/*"}]}
        """
            .formatted(name, String.join("\", \"", actions));
    String form = "Action=AssumeRole&Version=2011-06-15&Policy=" + URLEncoder.encode(policy, UTF_8);
    byte[] role = SignedRequests.send(this, "sts", "POST", "/", form).body();
    return new Bucket(
        name,
        endpoint,
        elements("AccessKeyId", role).get(0),
        elements("SecretAccessKey", role).get(0),
        elements("SessionToken", role).get(0));
  }

  private static List<String> elements(String tag, byte[] xml) {
    return Pattern.compile("<" + tag + ">([^<]*)")
        .matcher(new String(xml, UTF_8))
        .results()
        .map(match -> match.group(1))
        .toList();
  }

  @Override
  public String toString() {
    return name;
  }
}
