package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** The JVM's one MinIO, on loopback. It starts on first use, and goes however the JVM ends. */
public final class MinIo {
  /** The one key that the server can encrypt with. */
  public static final String KMS_KEY = "test-key";

  static final HttpClient HTTP =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();

  // The shell's input closes when the JVM ends, even if it is killed.
  private static final String SCRIPT =
      """
      trap '' INT TERM HUP QUIT
      minio server --quiet --address "$1" --certs-dir certs data >log 2>&1 &
      read -r _; kill -9 $!; wait; rm -rf "$PWD"
      """;
  private static final DateTimeFormatter HTTP_DATE =
      DateTimeFormatter.ofPattern("EEE, dd MMM yyyy HH:mm:ss 'GMT'", Locale.US)
          .withZone(ZoneOffset.UTC);

  private static @Nullable MinIo shared;

  private final String accessKey = "test" + UUID.randomUUID().toString().substring(0, 8);
  private final String secretKey = UUID.randomUUID().toString();
  private final URI endpoint;
  private final Process shell;
  private int buckets;

  private MinIo() throws IOException {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      endpoint = URI.create("http://127.0.0.1:" + free.getLocalPort());
    }
    Path directory = Files.createTempDirectory("cistern-minio-");
    ProcessBuilder command = new ProcessBuilder("sh", "-c", SCRIPT, "sh", endpoint.getAuthority());
    Map<String, String> environment = command.environment();
    environment.keySet().removeIf(name -> !name.equals("PATH"));
    environment.putAll(
        Map.of(
            "HOME", ".",
            "MINIO_UPDATE", "off",
            "MINIO_BROWSER", "off",
            "MINIO_CALLHOME_ENABLE", "off",
            "MINIO_API_REQUESTS_MAX", "4096",
            "MINIO_KMS_SECRET_KEY", KMS_KEY + ":" + "A".repeat(43) + "=",
            "MINIO_ROOT_USER", accessKey,
            "MINIO_ROOT_PASSWORD", secretKey));
    shell = command.directory(directory.toFile()).start();
    Instant deadline = Instant.now().plusSeconds(60);
    while (!isReady()) {
      if (Instant.now().isAfter(deadline)) {
        String log = Files.readString(directory.resolve("log"));
        shell.getOutputStream().close();
        throw new IOException("MinIO did not start:\n" + log);
      }
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
  }

  /** An empty bucket. Every bucket has the same endpoint and keys, and so the same settings. */
  public static synchronized Bucket newBucket() {
    Needs.program("minio");
    try {
      if (shared == null) {
        shared = new MinIo();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    String name = "bucket-" + ++shared.buckets;
    Bucket bucket = new Bucket(name, shared.endpoint, shared.accessKey, shared.secretKey);
    send(bucket, "PUT", "");
    return bucket;
  }

  // MinIO answers other requests before it has loaded its buckets and users.
  private boolean isReady() {
    try {
      HttpRequest health =
          HttpRequest.newBuilder(endpoint.resolve("/minio/health/cluster")).build();
      return send(health).statusCode() == 200;
    } catch (IOException notListening) {
      return false;
    }
  }

  /**
   * Sends a request that must succeed, and has no body. It is signed here, in the older and shorter
   * way, since an SDK on the class path would hide one that the shaded jar lacks.
   */
  static HttpResponse<byte[]> send(Bucket bucket, String method, String resource) {
    String path = "/" + bucket.name() + "/" + resource;
    String date = HTTP_DATE.format(Instant.now());
    try {
      Mac mac = Mac.getInstance("HmacSHA1");
      mac.init(new SecretKeySpec(bucket.secretKey().getBytes(UTF_8), mac.getAlgorithm()));
      byte[] signature = mac.doFinal((method + "\n\n\n" + date + "\n" + path).getBytes(UTF_8));
      String authorization =
          "AWS " + bucket.accessKey() + ":" + Base64.getEncoder().encodeToString(signature);
      HttpResponse<byte[]> reply =
          send(
              HttpRequest.newBuilder(bucket.endpoint().resolve(path))
                  .method(method, HttpRequest.BodyPublishers.noBody())
                  .headers("Date", date, "Authorization", authorization)
                  .build());
      if (reply.statusCode() / 100 != 2) {
        throw new IOException(reply.statusCode() + " " + new String(reply.body(), UTF_8));
      }
      return reply;
    } catch (IOException | GeneralSecurityException e) {
      throw new AssertionError(method + " " + path, e);
    }
  }

  static HttpResponse<byte[]> send(HttpRequest request) throws IOException {
    try {
      return HTTP.send(request, HttpResponse.BodyHandlers.ofByteArray());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
  }
}
