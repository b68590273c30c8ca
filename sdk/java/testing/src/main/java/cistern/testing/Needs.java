package cistern.testing;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Assumptions;

/** What a test needs from outside. Without it the test is skipped or, under CI, fails. */
public final class Needs {
  private Needs() {}

  /** Ends the test unless it has what it needs. */
  public static void that(boolean present, String what) {
    if (System.getenv("CI") != null) {
      Assertions.assertTrue(present, "this test needs " + what);
    }
    Assumptions.assumeTrue(present, "this test needs " + what);
  }

  /** A program on the PATH. */
  public static void program(String name) {
    that(
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .anyMatch(directory -> Files.isExecutable(Path.of(directory, name))),
        name + " on the PATH");
  }

  /** A file or folder of the outside data, which docs/testing.md lists. */
  public static Path data(String name) {
    String root = System.getenv("CISTERN_TEST_DATA");
    that(root != null && Files.exists(Path.of(root, name)), "$CISTERN_TEST_DATA/" + name);
    return Path.of(root, name);
  }
}
