package cistern.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The JVM's one Kafka broker, on loopback. It starts on first use, and goes however the JVM ends.
 */
public final class Kafka {
  private static final Path JAR =
      Path.of(System.getProperty("cistern.root"), "bin/kafka/broker.jar");

  /** The broker stops when its input closes, so the process must not be collected. */
  private static @Nullable Process broker;

  private static @Nullable String address;

  private Kafka() {}

  /** Its host and port. A topic is made on first use, with three partitions. */
  public static synchronized String address() {
    Needs.that(Files.exists(JAR), "bin/kafka, which `make kafka` gives");
    if (broker == null) {
      String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
      Path log = Path.of(System.getProperty("cistern.jar")).resolveSibling("kafka.log");
      try {
        broker =
            new ProcessBuilder(
                    java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", JAR.toString())
                .redirectError(log.toFile())
                .start();
        address = broker.inputReader().readLine();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    if (address == null) {
      throw new AssertionError("Kafka did not start: see target/kafka.log");
    }
    return address;
  }
}
