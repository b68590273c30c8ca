package cistern.spark;

import cistern.CisternException;
import cistern.Commit;
import cistern.write.Policy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;

/**
 * Merges the layers of a table of any size, as a Spark job. A call returns its commit, or none if
 * there was nothing to merge.
 */
public final class Compact {
  private Compact() {}

  /** Merges the newest layers, down to one that is over three times the size of all those above. */
  public static Optional<Commit> newest(SparkSession spark, String path) {
    return run(spark, path, Policy.NEWEST);
  }

  /** Merges every layer, and so drops all replaced and deleted rows. */
  public static Optional<Commit> full(SparkSession spark, String path) {
    return run(spark, path, Policy.FULL);
  }

  /** For {@code spark-submit}: a table's path, and perhaps {@code --full}. */
  public static void main(String[] arguments) {
    List<String> paths = new ArrayList<>(List.of(arguments));
    Policy policy = paths.remove("--full") ? Policy.FULL : Policy.NEWEST;
    if (paths.size() != 1 || paths.get(0).startsWith("-")) {
      throw new CisternException(
          CisternException.Reason.INVALID,
          "the arguments are TABLE [--full], not " + List.of(arguments));
    }
    SparkSession spark = SparkSession.builder().getOrCreate();
    try {
      System.out.println(
          run(spark, paths.get(0), policy)
              .map(commit -> "merged layers as version " + commit.version())
              .orElse("nothing to merge"));
    } finally {
      spark.stop();
    }
  }

  private static Optional<Commit> run(SparkSession spark, String path, Policy policy) {
    return AddedJar.inSession(
        spark, () -> new SparkWorkers(spark, new Location(spark, path, Map.of())).compact(policy));
  }
}
