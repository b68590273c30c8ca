package cistern.spark;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.testing.Bucket;
import cistern.testing.Needs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A run of a script in src/test/python, by the spark-submit of PySpark from PyPI. */
final class PySpark implements AutoCloseable {
  /** S3A and the Kafka connector. */
  private static final Pattern EXTRA_JAR =
      Pattern.compile(
          ".*/(hadoop-aws|aws-java-sdk-bundle|bundle|analyticsaccelerator-s3)-[^/]*|.*/bin/kafka/.*");

  private final Process process;
  private final Path output;
  private final Path errors;

  PySpark(
      Path scratch, Bucket bucket, Map<String, String> settings, String script, String... arguments)
      throws IOException {
    Path home = Path.of(System.getenv().getOrDefault("CISTERN_PYSPARK", ""), "pyspark");
    Needs.that(Files.isDirectory(home), "PySpark in $CISTERN_PYSPARK, as `make test-spark` has it");
    String extra =
        Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(EXTRA_JAR.asMatchPredicate())
            .collect(joining(File.pathSeparator));
    List<String> command = new ArrayList<>();
    command.add(home + "/bin/spark-submit");
    command.addAll(
        List.of("--jars", System.getProperty("cistern.jar"), "--driver-class-path", extra));
    command.addAll(List.of("--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"));
    command.addAll(List.of("--conf", "spark.local.dir=" + scratch));
    for (Map<String, String> some : List.of(Sparks.SETTINGS, settings)) {
      some.forEach((name, value) -> command.addAll(List.of("--conf", name + "=" + value)));
    }
    bucket
        .settings()
        .forEach((name, v) -> command.addAll(List.of("--conf", "spark.hadoop." + name + "=" + v)));
    command.add(System.getProperty("cistern.root") + "/sdk/java/spark/src/test/python/" + script);
    command.addAll(List.of(arguments));

    output = scratch.resolve("output");
    errors = scratch.resolve("errors");
    ProcessBuilder builder = new ProcessBuilder(command).directory(scratch.toFile());
    builder.environment().put("SPARK_HOME", home.toString());
    process = builder.redirectOutput(output.toFile()).redirectError(errors.toFile()).start();
  }

  /** Waits for it to succeed, and returns what it printed. */
  String finish() throws IOException, InterruptedException {
    boolean ended = process.waitFor(5, TimeUnit.MINUTES);
    assertThat(ended && process.exitValue() == 0).as(log()).isTrue();
    return Files.readString(output);
  }

  /** Waits until something is so, which must be before the job ends. */
  void await(String what, Callable<Boolean> done) throws Exception {
    Sparks.await(what, () -> done.call() || !process.isAlive());
    assertThat(process.isAlive()).as(log()).isTrue();
  }

  private String log() throws IOException {
    return Files.readString(errors) + Files.readString(output);
  }

  /** Sends SIGKILL to the driver's JVM, and then to its Python. */
  @Override
  public void close() {
    List<ProcessHandle> children = process.descendants().toList();
    process.destroyForcibly().onExit().join();
    children.forEach(ProcessHandle::destroyForcibly);
  }
}
