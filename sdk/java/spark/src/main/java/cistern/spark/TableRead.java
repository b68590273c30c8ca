package cistern.spark;

import static java.util.stream.Collectors.joining;

import cistern.Column;
import cistern.Commit;
import cistern.read.Query;
import cistern.read.Snapshot;
import java.io.Serializable;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Some columns and keys of one version. Spark reuses a result for an equal plan, so two are equal
 * only if they must give the same rows. Plans travel to executors, where one can only be printed.
 */
final class TableRead implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int FILTER_CHARACTERS = 200;

  final transient SparkSession spark;
  final transient Location location;
  final transient Snapshot table;
  final transient List<Column> columns;
  final transient KeyFilter filter;
  final transient List<KeyBox> boxes;
  private final String description;

  TableRead(
      SparkSession spark,
      Location location,
      Snapshot table,
      List<Column> columns,
      List<Expression> predicates) {
    this.spark = spark;
    this.location = location;
    this.table = table;
    this.columns = columns;
    filter = new KeyFilter(table.schema().keyColumns(), Names.of(spark));
    boxes = filter.allOf(predicates);
    Commit commit = table.commit();
    description =
        "%s, version %s, key filters: [%s]"
            .formatted(
                location,
                commit.version() == 0 ? commit.writeId() : commit.version(),
                predicates.stream()
                    .filter(filter::narrows)
                    .map(each -> StringUtils.abbreviate(each.toString(), FILTER_CHARACTERS))
                    .collect(joining(", ")));
  }

  JavaRDD<InternalRow> rows() {
    return new ScanJob(spark, location, table).rows(columns, queries());
  }

  JavaRDD<ColumnarBatch> batches() {
    return new ScanJob(spark, location, table).batches(columns, queries());
  }

  private List<Query> queries() {
    return KeyQueries.cover(boxes, table.schema().keyColumns());
  }

  @Override
  public boolean equals(Object other) {
    return this == other
        || other instanceof TableRead read
            && table != null
            && table == read.table
            && columns.equals(read.columns)
            && boxes.equals(read.boxes);
  }

  @Override
  public int hashCode() {
    return System.identityHashCode(table);
  }

  @Override
  public String toString() {
    return description;
  }
}
