package cistern.s3;

import cistern.CisternException;
import cistern.Store;
import software.amazon.awssdk.services.s3.S3Client;

/**
 * Finds a table on S3, or on a server that speaks its protocol: SPEC.md, section 10.9.
 *
 * <p>A request that stalls or meets a passing fault is sent again, for 10 seconds if it reads and a
 * minute if it writes. Writes keep the server-side encryption that the table has. An upload holds
 * at most 15 MiB.
 */
public final class S3Store {
  private S3Store() {}

  /**
   * The store at {@code s3://BUCKET/PREFIX}, whose table need not exist yet. The prefix is literal,
   * with no percent escapes. It sends nothing to S3.
   *
   * <p>It needs no closing. All such stores share one client, which lasts as long as the JVM and
   * closes its idle connections. The first call makes it, from the settings that the AWS tools
   * take, such as {@code AWS_PROFILE}, {@code AWS_REGION} and {@code AWS_ENDPOINT_URL}. Another
   * server than AWS's is addressed in path style.
   *
   * @throws CisternException {@code INVALID} for a bad URL or bad settings
   */
  public static Store open(String url) {
    Location table = Location.parse(url);
    return new ClientStore(DefaultClient.shared(), table);
  }

  /**
   * The same through the caller's client, which stores may share and the caller closes. Give it as
   * many connections as there may be reads at once: one batch makes up to 64, and the SDK's default
   * is 50. The store sets the timeout of each attempt, and retries when the client gives up.
   */
  public static Store open(S3Client client, String url) {
    return new ClientStore(client, Location.parse(url));
  }
}
