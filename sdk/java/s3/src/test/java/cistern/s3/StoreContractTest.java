package cistern.s3;

import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.SwapContract;
import org.junit.jupiter.api.Nested;
import software.amazon.awssdk.services.s3.S3Client;

class StoreContractTest {
  private final Bucket bucket = MinIo.newBucket();

  /** This is the one place that opens the shared client, which reads its settings only once. */
  @Nested
  class WithTheDefaultClient implements SwapContract {
    @Override
    public Store open(String table) {
      // With a host's name, the SDK would not choose path style by itself. No region is set.
      System.setProperty("aws.endpointUrl", "http://localhost:" + bucket.endpoint().getPort());
      System.setProperty("aws.accessKeyId", bucket.accessKey());
      System.setProperty("aws.secretAccessKey", bucket.secretKey());
      return S3Store.open("s3://" + bucket.name() + "/" + table);
    }
  }

  @Nested
  class WithTheCallersClient implements SwapContract {
    @Override
    public Store open(String table) {
      return S3Store.open(Stores.client(S3Client.builder(), bucket), bucket.url(table));
    }
  }
}
