package cistern.spark;

import java.lang.reflect.InvocationTargetException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.JobArtifactSet$;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Function0;

/** What it takes to run from a jar that was added to a running session. */
final class AddedJar {
  private AddedJar() {}

  /** Whether these classes are not among those that the application started with. */
  static boolean isInUse(SparkSession spark) {
    ClassLoader original = spark.sparkContext().hadoopConfiguration().getClassLoader();
    try {
      return original.loadClass(AddedJar.class.getName()) != AddedJar.class;
    } catch (ClassNotFoundException addedSince) {
      return true;
    }
  }

  /** Spark 4 runs a stream in a copy of its session, whose tasks lack the jars of ADD JAR. */
  static void shareWithStream(SparkSession spark) {
    if (!isInUse(spark)) {
      return;
    }
    SparkContext context = spark.sparkContext();
    String jar = AddedJar.class.getProtectionDomain().getCodeSource().getLocation().toString();
    String name = jar.substring(jar.lastIndexOf('/'));
    boolean shared =
        Scala.toList(JobArtifactSet$.MODULE$.getActiveOrDefault(context).jars()).stream()
            .anyMatch(entry -> entry._1().endsWith(name));
    if (!shared) {
      context.addJar(jar);
    }
  }

  /**
   * Spark 4 gives a session's own jars to the jobs of its queries, but not to others. For those it
   * loads a second copy on the executors, whose classes then clash with the session's.
   */
  @SuppressWarnings("unchecked")
  static <T> T inSession(SparkSession spark, Function0<T> jobs) {
    if (spark.version().startsWith("3.")) {
      return jobs.apply();
    }
    try {
      Object artifacts = Scala.get(spark, "artifactManager");
      return (T)
          artifacts.getClass().getMethod("withResources", Function0.class).invoke(artifacts, jobs);
    } catch (InvocationTargetException e) {
      return ExceptionUtils.rethrow(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this version of Spark is not supported", e);
    }
  }
}
