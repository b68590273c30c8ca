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

  private static final String QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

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
    Map<String, String> defaults =
        Map.of(
            "spark.jars", System.getProperty("cistern.jar"),
            "spark.driver.extraClassPath", extra,
            "spark.executor.extraClassPath", extra,
            "spark.driver.extraJavaOptions", QUICK_JVM,
            "spark.executor.extraJavaOptions", QUICK_JVM,
            "spark.local.dir", scratch.toString());
    for (Map<String, String> some : List.of(defaults, Sparks.SETTINGS, settings)) {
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
    builder.environment().put("SPARK_HOME", linkedHome(home, scratch).toString());
    boolean older = System.getProperty("cistern.spark").startsWith("3.");
    builder.environment().put("SPARK_SCALA_VERSION", older ? "2.12" : "2.13");
    process = builder.redirectOutput(output.toFile()).redirectError(errors.toFile()).start();
  }

  /** Executors work in a folder of Spark's home, which must not be the one that is installed. */
  private static Path linkedHome(Path installed, Path scratch) throws IOException {
    Path home = Files.createTempDirectory(scratch, "home");
    for (String folder : List.of("bin", "jars", "python")) {
      Files.createSymbolicLink(home.resolve(folder), installed.resolve(folder));
    }
    return home;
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
