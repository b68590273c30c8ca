package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Stands on loopback in front of one bucket's server, records requests, and injects faults. */
public final class Proxy implements AutoCloseable {
  private static final Set<String> FRAMING =
      Set.of("connection", "content-length", "expect", "transfer-encoding");

  private final Bucket target;
  private final HttpServer server;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final Queue<Request> requests = new ConcurrentLinkedQueue<>();
  private volatile Handler handler = Request::forward;

  private Proxy(Bucket target, HttpServer server) throws IOException {
    this.target = target;
    this.server = server;
    server.bind(new InetSocketAddress("127.0.0.1", 0), 0);
    server.createContext("/", this::serve);
    server.setExecutor(threads);
    server.start();
  }

  public Proxy(Bucket target) throws IOException {
    this(target, HttpServer.create());
  }

  /** One whose certificate this JVM trusts. */
  public static Proxy https(Bucket target) throws IOException {
    HttpsServer server = HttpsServer.create();
    server.setHttpsConfigurator(new HttpsConfigurator(Tls.CONTEXT));
    return new Proxy(target, server);
  }

  /** Answers a request. If it throws, the connection is closed with no reply. */
  public interface Handler {
    Reply handle(Request request) throws IOException;
  }

  /** A request, whose URI is at the real server. */
  public record Request(String method, URI uri, Headers headers, byte[] body, int clientPort) {
    /** A header, or the empty string. */
    public String header(String name) {
      return headers.containsKey(name) ? headers.getFirst(name) : "";
    }

    /** Whether it has this method, and this text in its path. */
    public boolean is(String method, String inPath) {
      return this.method.equals(method) && uri.getPath().contains(inPath);
    }

    /** Sends it to the real server. */
    public Reply forward() throws IOException {
      HttpRequest.Builder request =
          HttpRequest.newBuilder(uri).method(method, HttpRequest.BodyPublishers.ofByteArray(body));
      headers.forEach(
          (name, values) -> {
            if (!isFraming(name)) {
              values.forEach(value -> request.header(name, value));
            }
          });
      if (method.equals("PUT")) {
        // MinIO hangs up after it refuses one, unannounced.
        request.header("Connection", "close");
      }
      HttpResponse<byte[]> reply = MinIo.send(request.build());
      return new Reply(reply.statusCode(), reply.headers().map(), reply.body());
    }

    @Override
    public String toString() {
      return (method + " " + uri.getPath() + " " + header("Range")).strip();
    }
  }

  /** How much of a reply's body is sent. */
  public enum Delivery {
    WHOLE,
    HALF_THEN_HANG_UP,
    HALF_THEN_STALL
  }

  /** A reply. */
  public record Reply(
      int status, Map<String, List<String>> headers, byte[] body, Delivery delivery) {
    public Reply(int status, Map<String, List<String>> headers, byte[] body) {
      this(status, headers, body, Delivery.WHOLE);
    }

    public Reply with(Delivery other) {
      return new Reply(status, headers, body, other);
    }

    /** An error as S3 reports it. */
    public static Reply error(int status, String code) {
      String body = "<Error><Code>%s</Code><Message>Injected %<s</Message></Error>".formatted(code);
      return new Reply(status, Map.of(), body.getBytes(UTF_8));
    }
  }

  /** The same bucket, by way of this proxy. */
  public Bucket bucket() {
    String scheme = server instanceof HttpsServer ? "https" : "http";
    URI endpoint = URI.create(scheme + "://127.0.0.1:" + server.getAddress().getPort());
    return new Bucket(
        target.name(), endpoint, target.accessKey(), target.secretKey(), target.sessionToken());
  }

  /** Gives the next requests that match to these handlers, one each. It replaces earlier faults. */
  public void next(Predicate<Request> matches, Handler... faults) {
    AtomicInteger seen = new AtomicInteger();
    every(
        matches,
        request -> {
          int turn = seen.getAndIncrement();
          return turn < faults.length ? faults[turn].handle(request) : request.forward();
        });
  }

  /** Gives every request that matches to a handler. It replaces earlier faults. */
  public void every(Predicate<Request> matches, Handler fault) {
    handler = request -> matches.test(request) ? fault.handle(request) : request.forward();
  }

  /** The requests since the last call, in order of arrival. */
  public List<Request> takeRequests() {
    return Stream.generate(requests::poll).takeWhile(request -> request != null).toList();
  }

  @Override
  public void close() {
    server.stop(0);
    threads.shutdownNow();
  }

  private void serve(HttpExchange exchange) throws IOException {
    URI asked = exchange.getRequestURI();
    String query = asked.getRawQuery() == null ? "" : "?" + asked.getRawQuery();
    Request request =
        new Request(
            exchange.getRequestMethod(),
            URI.create(target.endpoint() + asked.getRawPath() + query),
            exchange.getRequestHeaders(),
            exchange.getRequestBody().readAllBytes(),
            exchange.getRemoteAddress().getPort());
    requests.add(request);
    Reply reply = handler.handle(request);
    boolean isHead = request.method.equals("HEAD");
    reply.headers.forEach(
        (name, values) -> {
          if (isHead || !isFraming(name)) {
            exchange.getResponseHeaders().put(name, values);
          }
        });
    if (request.header("Connection").equals("close")) {
      exchange.getResponseHeaders().set("Connection", "close");
    }
    byte[] body = isHead ? new byte[0] : reply.body;
    if (reply.delivery != Delivery.WHOLE) {
      exchange.sendResponseHeaders(reply.status, body.length);
      exchange.getResponseBody().write(body, 0, body.length / 2);
      exchange.getResponseBody().flush();
      if (reply.delivery == Delivery.HALF_THEN_STALL) {
        stall();
      }
      throw new IOException("hanging up");
    }
    try (exchange) {
      exchange.sendResponseHeaders(reply.status, body.length == 0 ? -1 : body.length);
      if (body.length > 0) {
        exchange.getResponseBody().write(body);
      }
    }
  }

  /** Holds up a handler until its proxy is closed. */
  public static void stall() throws IOException {
    try {
      new CountDownLatch(1).await();
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
  }

  private static boolean isFraming(String header) {
    return FRAMING.contains(header.toLowerCase(Locale.ROOT));
  }
}
