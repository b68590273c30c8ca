package cistern.s3;

import cistern.Store;
import cistern.testing.Bucket;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** Opens stores through clients that are like the default one, but for their server and keys. */
final class Stores {
  private Stores() {}

  /** The bucket's table "t". */
  static Store open(Bucket bucket) {
    return S3Store.open(client(DefaultClient.builder(), bucket), bucket.url("t"));
  }

  static S3Client client(S3ClientBuilder builder, Bucket bucket) {
    AwsCredentials keys =
        bucket.sessionToken().isEmpty()
            ? AwsBasicCredentials.create(bucket.accessKey(), bucket.secretKey())
            : AwsSessionCredentials.create(
                bucket.accessKey(), bucket.secretKey(), bucket.sessionToken());
    return builder
        .endpointOverride(bucket.endpoint())
        .region(Region.US_EAST_1)
        .credentialsProvider(StaticCredentialsProvider.create(keys))
        .build();
  }
}
