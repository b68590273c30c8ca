package cistern.spark;

import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.types.StructType;

/** Spark's internal rows as a DataFrame, by the one way that both lines of Spark have. */
final class RowsRelation extends BaseRelation implements TableScan {
  private final SQLContext context;
  private final JavaRDD<InternalRow> rows;
  private final StructType schema;
  private final long bytes;

  private RowsRelation(
      SQLContext context, JavaRDD<InternalRow> rows, StructType schema, long bytes) {
    this.bytes = bytes;
    this.context = context;
    this.rows = rows;
    this.schema = schema;
  }

  static Dataset<Row> toDataFrame(
      SparkSession spark, JavaRDD<InternalRow> rows, StructType schema) {
    return toDataFrame(spark, rows, schema, spark.sessionState().conf().defaultSizeInBytes());
  }

  static Dataset<Row> toDataFrame(
      SparkSession spark, JavaRDD<InternalRow> rows, StructType schema, long bytes) {
    return spark.baseRelationToDataFrame(new RowsRelation(spark.sqlContext(), rows, schema, bytes));
  }

  /**
   * A relation that needs no conversion gives its internal rows under the type of external ones.
   */
  @SuppressWarnings("unchecked")
  static RDD<Row> unconverted(JavaRDD<InternalRow> rows) {
    return (RDD<Row>) (RDD<?>) rows.rdd();
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return schema;
  }

  @Override
  public long sizeInBytes() {
    return bytes;
  }

  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  public RDD<Row> buildScan() {
    return unconverted(rows);
  }

  @Override
  public String toString() {
    return "rows for Cistern";
  }
}
