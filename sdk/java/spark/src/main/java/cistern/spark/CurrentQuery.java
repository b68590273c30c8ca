package cistern.spark;

import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;

/** Finds the query or command that a data source is being called for. */
final class CurrentQuery {
  private CurrentQuery() {}

  /** It is empty while Spark only plans, as for {@code explain}. */
  static Optional<QueryExecution> of(SparkSession spark) {
    String id = spark.sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
    return Optional.ofNullable(id).map(Long::valueOf).map(SQLExecution::getQueryExecution);
  }
}
