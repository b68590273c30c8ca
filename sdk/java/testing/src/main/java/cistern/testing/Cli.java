package cistern.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Runs the Go command line, bin/cistern, from any thread. An argument that starts with s3a:// is
 * passed as s3://.
 */
public final class Cli {
  private static final Path PROGRAM = Path.of(System.getProperty("cistern.root"), "bin", "cistern");

  private final Map<String, String> environment;

  Cli(Map<String, String> environment) {
    this.environment = environment;
  }

  /** The command line, for tables in directories. For those on S3, use {@link Bucket#cli}. */
  public static Cli local() {
    return new Cli(Map.of());
  }

  /** How a command ended. */
  public record Result(int exitCode, String output, String errors) {}

  /** Runs a command that must succeed, and returns its output. */
  public String run(String... arguments) {
    return pipe("", arguments);
  }

  /** As {@link #run}, with text for its standard input. */
  public String pipe(String input, String... arguments) {
    Result result = attempt(input, arguments);
    assertThat(result.exitCode()).as("cistern %s: %s", List.of(arguments), result).isZero();
    return result.output();
  }

  /** Runs a command that may fail. */
  public Result attempt(String input, String... arguments) {
    Needs.that(Files.isExecutable(PROGRAM), "bin/cistern, which `make build` gives");
    ProcessBuilder command =
        new ProcessBuilder(
            Stream.concat(Stream.of(PROGRAM.toString()), Stream.of(arguments))
                .map(argument -> argument.replaceFirst("^s3a://", "s3://"))
                .toList());
    command.environment().clear();
    command.environment().put("AWS_EC2_METADATA_DISABLED", "true");
    command.environment().putAll(environment);
    try {
      return runInNewHome(command, input);
    } catch (IOException | InterruptedException e) {
      throw new AssertionError("running " + command.command(), e);
    }
  }

  // An empty home hides the user's AWS files, and holds the three streams.
  private static Result runInNewHome(ProcessBuilder command, String input)
      throws IOException, InterruptedException {
    Path home = Files.createTempDirectory("cistern-cli-");
    Path in = Files.writeString(home.resolve("in"), input);
    Path out = home.resolve("out");
    Path err = home.resolve("err");
    command.environment().put("HOME", home.toString());
    Process process =
        command
            .redirectInput(in.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
    try {
      assertThat(process.waitFor(2, TimeUnit.MINUTES)).as("%s ends", command.command()).isTrue();
      return new Result(process.exitValue(), Files.readString(out), Files.readString(err));
    } finally {
      process.destroyForcibly();
      for (Path path : List.of(in, out, err, home)) {
        Files.delete(path);
      }
    }
  }
}
