package cistern.hadoop;

import java.io.IOException;
import software.amazon.awssdk.auth.credentials.AnonymousCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.core.exception.SdkClientException;

/**
 * Asks a provider of another AWS SDK, such as S3A's own chain, for each request. So the identity is
 * the file system's however it is configured, and the provider does the caching and renewing.
 */
final class BorrowedCredentials implements AwsCredentialsProvider {
  /** What one AWS SDK calls each getter. */
  private record Getters(String credentials, String id, String secret, String token) {}

  private static final Getters SDK_1 =
      new Getters("getCredentials", "getAWSAccessKeyId", "getAWSSecretKey", "getSessionToken");
  private static final Getters SDK_2 =
      new Getters("resolveCredentials", "accessKeyId", "secretAccessKey", "sessionToken");

  private final Object providers;
  private final Getters getters;

  BorrowedCredentials(Object providers) {
    this.providers = providers;
    getters = Reflection.has(providers, SDK_2.credentials) ? SDK_2 : SDK_1;
  }

  @Override
  public AwsCredentials resolveCredentials() {
    try {
      Object credentials = Reflection.call(providers, getters.credentials);
      String id = Reflection.text(credentials, getters.id);
      if (id.isEmpty()) {
        return AnonymousCredentialsProvider.create().resolveCredentials();
      }
      String secret = Reflection.text(credentials, getters.secret);
      return Reflection.has(credentials, getters.token)
          ? AwsSessionCredentials.create(id, secret, Reflection.text(credentials, getters.token))
          : AwsBasicCredentials.create(id, secret);
    } catch (IOException e) {
      throw SdkClientException.create("the provider has no credentials: " + e.getMessage(), e);
    }
  }
}
