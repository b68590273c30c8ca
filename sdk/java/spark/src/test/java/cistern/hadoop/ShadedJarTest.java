package cistern.hadoop;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.Store;
import java.io.IOException;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("smoke")
class ShadedJarTest {
  @Test
  void isWhatTheTestsRunOnTheSparkAskedFor() {
    assertThat(List.of(origin(Store.class), origin(HadoopStore.class)))
        .allSatisfy(jar -> assertThat(jar).matches(".*/cistern-spark-[^/]*\\.jar"));
    assertThat(origin(org.apache.spark.SparkConf.class))
        .endsWith("-" + System.getProperty("cistern.spark") + ".jar");
  }

  @Test
  void holdsNothingThatCouldClashAndKeepsTheNotices() throws IOException {
    try (ZipFile jar = new ZipFile(System.getProperty("cistern.jar"))) {
      List<String> files =
          jar.stream().filter(entry -> !entry.isDirectory()).map(ZipEntry::getName).toList();
      assertThat(files.stream().filter(name -> !name.startsWith("cistern/")))
          .allMatch(
              name ->
                  name.matches("META-INF/[^/]+")
                      || name.matches("META-INF/services/(cistern|org\\.apache\\.spark)\\..+"))
          .contains("META-INF/LICENSE", "META-INF/NOTICE.txt", "META-INF/THIRD-PARTY.txt");
    }
  }

  private static String origin(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation().getPath();
  }
}
