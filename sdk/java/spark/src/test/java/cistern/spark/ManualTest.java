package cistern.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The examples in docs/java.md are one program, which prints what the page says. */
class ManualTest {
  private static final Path PAGE = Path.of(System.getProperty("cistern.root"), "docs", "java.md");

  @Test
  void theExamplesCompileAndRun(@TempDir Path scratch) throws Exception {
    List<String> code = blocks("java");
    Path source =
        Files.writeString(
            scratch.resolve("Manual.java"),
            """
        %s
        public class Manual {
          public static void run(
              String url, org.apache.spark.sql.SparkSession spark, java.io.PrintStream out) {
            %s
          }
        }
        """
                .formatted(
                    code.get(0),
                    String.join("", code.subList(1, code.size())).replace("System.out", "out")));
    // The Spark jar leaves out S3Store, which the examples compile against and do not call.
    Path s3 = Path.of(System.getProperty("cistern.root"), "sdk/java/s3/target/classes");
    String classPath = System.getProperty("java.class.path") + File.pathSeparator + s3;
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, null, errors, "-proc:none", "-cp", classPath, source.toString());
    assertThat(status).as("%s", errors).isZero();

    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {scratch.toUri().toURL()})) {
      loader
          .loadClass("Manual")
          .getMethod("run", String.class, SparkSession.class, PrintStream.class)
          .invoke(
              null,
              scratch.resolve("trips").toString(),
              Sparks.SPARK,
              new PrintStream(printed, true, UTF_8));
    }
    assertThat(printed.toString(UTF_8)).isEqualTo(String.join("", blocks("text")));
  }

  /** The page serves a table before it shows how to write one. */
  private static String inOrderOfRunning() throws Exception {
    List<String> sections = new ArrayList<>(List.of(Files.readString(PAGE).split("(?m)^## ")));
    String write = sections.stream().filter(s -> s.startsWith("Write\n")).findAny().orElseThrow();
    sections.remove(write);
    sections.add(1, write);
    return String.join("", sections);
  }

  private static List<String> blocks(String language) throws Exception {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(inOrderOfRunning())
        .results()
        .map(block -> block.group(1))
        .toList();
  }
}
