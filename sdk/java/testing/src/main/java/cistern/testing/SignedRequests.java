package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HexFormat;
import java.util.Objects;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The fixtures' own requests, with AWS's version 4 signature. They use no SDK, since one on the
 * class path would hide a class that the shaded jar lacks.
 */
final class SignedRequests {
  private static final String ALGORITHM = "AWS4-HMAC-SHA256";
  private static final String SIGNED = "host;x-amz-content-sha256;x-amz-date";
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX");

  private SignedRequests() {}

  /** Sends a request that must succeed, with a bucket's permanent keys. */
  static HttpResponse<byte[]> send(
      Bucket bucket, String service, String method, String resource, String form) {
    URI uri = bucket.endpoint().resolve(resource);
    String time = TIME.format(ZonedDateTime.now(ZoneOffset.UTC));
    String scope = String.join("/", time.substring(0, 8), Bucket.REGION, service, "aws4_request");
    try {
      String canonical =
          String.join(
              "\n",
              method,
              uri.getRawPath(),
              Objects.requireNonNullElse(uri.getRawQuery(), ""),
              "host:" + uri.getAuthority(),
              "x-amz-content-sha256:" + sha256(form),
              "x-amz-date:" + time + "\n",
              SIGNED,
              sha256(form));
      byte[] key = ("AWS4" + bucket.secretKey()).getBytes(UTF_8);
      for (String part : scope.split("/")) {
        key = hmac(key, part);
      }
      byte[] signature = hmac(key, String.join("\n", ALGORITHM, time, scope, sha256(canonical)));
      String authorization =
          "%s Credential=%s/%s, SignedHeaders=%s, Signature=%s"
              .formatted(
                  ALGORITHM,
                  bucket.accessKey(),
                  scope,
                  SIGNED,
                  HexFormat.of().formatHex(signature));
      HttpResponse<byte[]> reply =
          MinIo.send(
              HttpRequest.newBuilder(uri)
                  .method(method, HttpRequest.BodyPublishers.ofString(form))
                  .header("Authorization", authorization)
                  .header("Content-Type", "application/x-www-form-urlencoded")
                  .headers("X-Amz-Content-Sha256", sha256(form), "X-Amz-Date", time)
                  .build());
      if (reply.statusCode() / 100 != 2) {
        throw new IOException(reply.statusCode() + " " + new String(reply.body(), UTF_8));
      }
      return reply;
    } catch (IOException | GeneralSecurityException e) {
      throw new AssertionError(method + " " + resource, e);
    }
  }

  private static String sha256(String text) throws GeneralSecurityException {
    return HexFormat.of()
        .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
    return mac.doFinal(text.getBytes(UTF_8));
  }
}
