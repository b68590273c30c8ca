package cistern.kafka;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.metadata.storage.Formatter;

/**
 * A throwaway Kafka cluster of one KRaft node, for tests and examples.
 *
 * <pre>
 * make kafka [SPARK=3.5]
 * java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar bin/kafka/broker.jar
 * </pre>
 *
 * <p>Once it serves clients it prints one line, its address, such as {@code 127.0.0.1:40123}.
 * Errors go to standard error. When its standard input closes, it stops and removes its data. So a
 * parent starts it with a pipe, closes the pipe to stop it, and leaves nothing behind if killed.
 *
 * <p>It listens only on 127.0.0.1. A topic is made on first use, with three partitions, and keeps
 * its messages however old their timestamps are.
 *
 * <p>Spark reads from it with the jars in {@code bin/kafka/spark-4} or {@code bin/kafka/spark-3.5}:
 * Spark's connector, and those of its dependencies that Spark does not ship. One of them is Kafka's
 * client.
 */
public final class Broker {
  private static final String HOST = "127.0.0.1";
  private static final int NODE = 1;

  private Path directory;
  private KafkaRaftServer server;

  private Broker() {}

  public static void main(String[] args) {
    // Only an exit ends Kafka's threads.
    try {
      new Broker().serve();
      System.exit(0);
    } catch (Exception e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private void serve() throws Exception {
    String clients;
    String controller;
    try (ServerSocket first = freePort();
        ServerSocket second = freePort()) {
      clients = HOST + ":" + first.getLocalPort();
      controller = HOST + ":" + second.getLocalPort();
    }
    // The hook comes first and waits for the start, so that an early Ctrl-C leaves no data either.
    synchronized (this) {
      Runtime.getRuntime().addShutdownHook(new Thread(this::stop));
      directory = Files.createTempDirectory("cistern-kafka-");
      format(directory);
      server = new KafkaRaftServer(settings(directory, clients, controller), Time.SYSTEM);
      server.startup();
    }
    System.out.println(clients);
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  private static ServerSocket freePort() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getByName(HOST));
  }

  private static void format(Path directory) throws Exception {
    new Formatter()
        .setPrintStream(new PrintStream(OutputStream.nullOutputStream()))
        .setNodeId(NODE)
        .setClusterId(Uuid.randomUuid().toString())
        .setControllerListenerName("CONTROLLER")
        .setDirectories(List.of(directory.toString()))
        .setMetadataLogDirectory(directory.toString())
        .run();
  }

  private static KafkaConfig settings(Path directory, String clients, String controller) {
    var settings = new Properties();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", Integer.toString(NODE));
    settings.put("listeners", "PLAINTEXT://" + clients + ",CONTROLLER://" + controller);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", NODE + "@" + controller);
    settings.put("controlled.shutdown.enable", "false");
    settings.put("log.dirs", directory.toString());
    settings.put("log.retention.ms", "-1");
    settings.put("log.cleaner.dedupe.buffer.size", "2097152");
    settings.put("num.partitions", "3");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("transaction.state.log.num.partitions", "1");
    settings.put("transaction.state.log.replication.factor", "1");
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("group.initial.rebalance.delay.ms", "0");
    return KafkaConfig.fromProps(settings, false);
  }

  private synchronized void stop() {
    if (server != null) {
      server.shutdown();
    }
    try {
      if (directory != null) {
        Utils.delete(directory.toFile());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
