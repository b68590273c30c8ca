package cistern.spark;

import static org.junit.jupiter.api.Assumptions.assumeFalse;

import cistern.testing.Bucket;
import cistern.testing.MinIo;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A driver that starts without the jar, and an executor in a process and directory of its own. */
class ClusterTest {
  private final Bucket bucket = MinIo.newBucket();
  @TempDir private Path scratch;

  @Test
  void anAddedJarWorksAndFilesThatOnlyTheExecutorHasAreRefused() throws Exception {
    run("ADD JAR", bucket.url("t"));
    bucket.cli().run("verify", scratch.resolve("unshared").toString());
  }

  @Test
  void aSessionsOwnArtifactWorks() throws Exception {
    assumeFalse(System.getProperty("cistern.spark").startsWith("3."), "addArtifact needs Spark 4");
    run("addArtifact", scratch.resolve("t").toString());
  }

  private void run(String how, String table) throws Exception {
    Map<String, String> settings =
        Map.of(
            "spark.master", "local-cluster[1,2,1024]",
            "spark.jars", "",
            "spark.sql.artifact.isolation.enabled", "true",
            "spark.task.maxFailures", "1");
    String jar = System.getProperty("cistern.jar");
    try (PySpark job = new PySpark(scratch, bucket, settings, "add_jar.py", jar, how, table)) {
      job.finish();
    }
    bucket.cli().run("verify", table);
  }
}
