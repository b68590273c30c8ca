package cistern.spark;

import cistern.testing.Bucket;
import cistern.testing.MinIo;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A driver that starts without the jar, and an executor in a process and directory of its own. */
class ClusterTest {
  @Test
  void anAddedJarWorksAndFilesThatOnlyTheExecutorHasAreRefused(@TempDir Path scratch)
      throws Exception {
    Bucket bucket = MinIo.newBucket();
    String table = bucket.url("t");
    Map<String, String> settings =
        Map.of(
            "spark.master", "local-cluster[1,2,1024]",
            "spark.jars", "",
            "spark.task.maxFailures", "1");
    String jar = System.getProperty("cistern.jar");
    try (PySpark job =
        new PySpark(scratch, bucket, settings, "add_jar.py", jar, "ADD JAR", table)) {
      job.finish();
    }
    bucket.cli().run("verify", table);
    bucket.cli().run("verify", scratch.resolve("unshared").toString());
  }
}
