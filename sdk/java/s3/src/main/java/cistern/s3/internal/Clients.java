package cistern.s3.internal;

import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;

/** What every client that Cistern makes has in common. */
public final class Clients {
  private Clients() {}

  public static S3ClientBuilder builder() {
    return S3Client.builder()
        // Not every server understands the SDK's own checksums, or its chunks.
        .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
        .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
        .serviceConfiguration(
            s3 ->
                s3.chunkedEncodingEnabled(false)
                    // If a server answers it early, the JDK sends the request again, unseen.
                    .expectContinueEnabled(false));
  }
}
