package cistern.testing;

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
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The JVM's one MinIO, on loopback. It starts on first use, and goes however the JVM ends. */
public final class MinIo {
  /** The one key that the server can encrypt with. */
  public static final String KMS_KEY = "test-key";

  private static final HttpClient HTTP =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .sslContext(Tls.CONTEXT)
          .build();

  // The shell's input closes when the JVM ends, even if it is killed.
  private static final String SCRIPT =
      """
      trap '' INT TERM HUP QUIT
      minio server --quiet --address "$1" --certs-dir certs data >log 2>&1 &
      read -r _; kill -9 $!; wait; rm -rf "$PWD"
      """;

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
    Bucket bucket = new Bucket(name, shared.endpoint, shared.accessKey, shared.secretKey, "");
    SignedRequests.send(bucket, "s3", "PUT", "/" + name, "");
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

  static HttpResponse<byte[]> send(HttpRequest request) throws IOException {
    try {
      return HTTP.send(request, HttpResponse.BodyHandlers.ofByteArray());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
  }
}
