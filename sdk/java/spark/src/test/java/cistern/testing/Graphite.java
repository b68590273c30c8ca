package cistern.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Listens on loopback for Graphite's plain text, and keeps each metric's latest value. */
public final class Graphite implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
  private final Map<String, String> latest = new ConcurrentHashMap<>();

  public Graphite() throws IOException {
    new Thread(this::listen, "graphite").start();
  }

  /** The settings that send the driver's metrics here every second, under the name "test". */
  public Map<String, String> sparkSettings() {
    String sink = "spark.metrics.conf.driver.sink.graphite.";
    return Map.of(
        "spark.metrics.namespace",
        "test",
        sink + "class",
        "org.apache.spark.metrics.sink.GraphiteSink",
        sink + "host",
        "127.0.0.1",
        sink + "port",
        String.valueOf(server.getLocalPort()),
        sink + "period",
        "1");
  }

  public Optional<Long> latest(String metric) {
    return Optional.ofNullable(latest.get(metric)).map(Long::valueOf);
  }

  @Override
  public void close() throws IOException {
    server.close();
  }

  private void listen() {
    while (!server.isClosed()) {
      try (Socket client = server.accept()) {
        BufferedReader lines =
            new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
        for (String line; (line = lines.readLine()) != null; ) {
          String[] nameValueTime = line.split(" ");
          if (nameValueTime.length == 3) {
            latest.put(nameValueTime[0], nameValueTime[1]);
          }
        }
      } catch (IOException e) {
        // The server was closed, or the driver killed.
      }
    }
  }
}
