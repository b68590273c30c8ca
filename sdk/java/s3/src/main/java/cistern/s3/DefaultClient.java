package cistern.s3;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.s3.internal.Clients;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.regions.providers.AwsProfileRegionProvider;
import software.amazon.awssdk.regions.providers.AwsRegionProviderChain;
import software.amazon.awssdk.regions.providers.SystemSettingsRegionProvider;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.endpoints.S3EndpointProvider;

/** Makes a client from the settings that the command line would take. */
final class DefaultClient {
  /** They are opened as needed, and closed after a minute unused. The SDK's limit is 50. */
  private static final int CONNECTIONS = 512;

  private static @Nullable S3Client shared;

  private DefaultClient() {}

  static synchronized S3Client shared() {
    if (shared == null) {
      try {
        shared = builder().build();
      } catch (RuntimeException e) {
        throw new CisternException(
            Reason.INVALID, "reading the AWS settings: " + e.getMessage(), e);
      }
    }
    return shared;
  }

  static S3ClientBuilder builder() {
    Optional<Region> region = region();
    return Clients.builder()
        // HttpURLConnection keeps 5 idle connections, so each burst of reads would dial again.
        .httpClientBuilder(Apache5HttpClient.builder().maxConnections(CONNECTIONS))
        .overrideConfiguration(requests -> requests.retryStrategy(AwsRetryStrategy.doNotRetry()))
        .endpointProvider(inPathStyleUnlessAws())
        // S3's refusal names the bucket's own region, and the SDK goes there.
        .region(region.orElse(Region.US_EAST_1))
        .crossRegionAccessEnabled(region.isEmpty());
  }

  private static S3EndpointProvider inPathStyleUnlessAws() {
    S3EndpointProvider usual = S3EndpointProvider.defaultProvider();
    return given ->
        usual.resolveEndpoint(
            given.endpoint() == null ? given : given.toBuilder().forcePathStyle(true).build());
  }

  /** The SDK's own search misses AWS_DEFAULT_REGION, and away from EC2 waits for its metadata. */
  private static Optional<Region> region() {
    try {
      return Optional.of(
          new AwsRegionProviderChain(
                  new SystemSettingsRegionProvider(),
                  () -> Region.of(System.getenv("AWS_DEFAULT_REGION")),
                  new AwsProfileRegionProvider())
              .getRegion());
    } catch (SdkClientException noneIsSet) {
      return Optional.empty();
    }
  }
}
