package cistern.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import cistern.CisternException;
import cistern.testing.Cli;
import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a place for a table, and the Go command line to check it with. */
abstract class TableTest {
  final Cli go = Cli.local();
  Path directory;
  String table;

  @BeforeEach
  void placeTable(@TempDir Path temporary) {
    directory = temporary.resolve("table");
    table = directory.toString();
  }

  /** Builds from CSV or JSON Lines with the Go writer. Spaces part the flags. */
  void goBuild(String input, String flags) {
    go.pipe(
        input,
        Stream.concat(Stream.of("build", "-", "--to", table), Stream.of(flags.split(" ")))
            .toArray(String[]::new));
  }

  /** The rows that the Go reader finds, as CSV with no header, once it has verified the table. */
  List<String> goRows(String... flags) {
    go.run("verify", table);
    Stream<String> scan = Stream.of("scan", table, "--format", "csv", "--exact-csv");
    return go.run(Stream.concat(scan, Stream.of(flags)).toArray(String[]::new))
        .lines()
        .skip(1)
        .toList();
  }

  JsonNode info() {
    return Texts.json(go.run("info", table, "--json"));
  }

  /** Each version's, oldest first. */
  List<String> operations() {
    return Texts.jsonLines(go.run("versions", table, "--json")).stream()
        .sorted(Comparator.comparing(commit -> commit.get("version").asLong()))
        .map(commit -> commit.get("operation").asText())
        .toList();
  }

  JsonNode newestLayer() {
    JsonNode layers = info().get("layers");
    return layers.get(layers.size() - 1);
  }

  /** Asserts that Cistern refuses something with these words, and that the files are as before. */
  void assertRefused(ThrowingCallable action, String... words) {
    List<Path> before = Sparks.files(directory);
    assertFails(action, words);
    assertThat(Sparks.files(directory)).isEqualTo(before);
  }

  static void assertFails(ThrowingCallable action, String... words) {
    Throwable thrown = catchThrowable(action);
    Throwable cause = thrown;
    while (cause != null && !(cause instanceof CisternException)) {
      cause = cause.getCause();
    }
    if (cause == null) {
      throw new AssertionError("Cistern did not refuse " + List.of(words), thrown);
    }
    assertThat(cause.getMessage()).contains(words);
  }
}
