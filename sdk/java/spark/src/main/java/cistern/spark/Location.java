package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Store;
import cistern.hadoop.HadoopStore;
import cistern.read.Snapshot;
import java.io.Serializable;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SerializableConfiguration;
import org.jspecify.annotations.Nullable;

/** Where a table is, and the Hadoop settings that reach it. It never prints those. */
final class Location {
  private final SparkSession spark;
  private final Configuration settings;
  private final String url;
  private @Nullable Shipped shipped;
  private @Nullable Store store;

  Location(SparkSession spark, Options options) {
    this(
        spark,
        options.path.orElseThrow(
            () -> invalid("give the path of one table, as in load(path) or save(path)")),
        options.hadoopSettings);
  }

  Location(SparkSession spark, String path, Map<String, String> hadoopSettings) {
    this.spark = spark;
    settings = spark.sessionState().newHadoopConf();
    hadoopSettings.forEach(settings::set);
    url = HadoopStore.qualify(path, settings);
  }

  /** A location on its way to tasks. */
  record Shipped(String url, Broadcast<SerializableConfiguration> settings)
      implements Serializable {
    /** The store for the running task. */
    Store store() {
      return new TaskStore(HadoopStore.open(url, settings.value().value()), TaskContext.get());
    }
  }

  synchronized Shipped ship() {
    if (shipped == null) {
      JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      shipped = new Shipped(url, context.broadcast(new SerializableConfiguration(settings)));
    }
    return shipped;
  }

  /** It is kept, since a store on S3 tests its server before its first commit. */
  synchronized Store store() {
    if (store == null) {
      store = HadoopStore.open(url, settings);
    }
    return store;
  }

  boolean isAt(Location other) {
    return url.equals(other.url);
  }

  /** The current version, unless there is no table. */
  Optional<Snapshot> current() {
    try {
      return Optional.of(Snapshot.open(store()));
    } catch (CisternException e) {
      if (e.reason() == Reason.NO_TABLE) {
        return Optional.empty();
      }
      throw e;
    }
  }

  @Override
  public String toString() {
    return url;
  }
}
