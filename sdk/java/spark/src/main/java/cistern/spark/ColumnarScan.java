package cistern.spark;

import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.collection.Seq;

/** The node that reads a table in batches of columns. It is public only for Spark's sake. */
@SuppressWarnings("serial")
public final class ColumnarScan extends PlanNode {
  private final Seq<Attribute> columns;
  private final TableRead read;

  public ColumnarScan(Seq<Attribute> columns, TableRead read) {
    super(columns, read);
    this.columns = columns;
    this.read = read;
  }

  @Override
  List<Attribute> columns() {
    return Scala.toList(columns);
  }

  @Override
  List<SparkPlan> inputs() {
    return List.of();
  }

  @Override
  PlanNode withInputs(List<SparkPlan> none) {
    return this;
  }

  @Override
  public boolean supportsColumnar() {
    return true;
  }

  @Override
  public RDD<ColumnarBatch> doExecuteColumnar() {
    SQLMetric rows = outputRows();
    return read.batches()
        .map(
            batch -> {
              rows.add(batch.numRows());
              return batch;
            })
        .rdd();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    throw new IllegalStateException("Spark asked a columnar scan for rows");
  }

  @Override
  public String nodeName() {
    return "CisternScan";
  }

  @Override
  public String argString(int maxFields) {
    return columns().stream().limit(maxFields).toList() + " " + read;
  }
}
