package cistern.spark;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.jspecify.annotations.Nullable;
import scala.collection.IndexedSeq;
import scala.collection.immutable.Map;
import scala.collection.immutable.Seq;

/**
 * A physical node that acts as a case class does, under both Scala 2.12 and 2.13. Spark copies one
 * by reflection, so it must be public, with one constructor, whose arguments it passes on here.
 *
 * <p>A method that returns an immutable {@code Seq} serves both, by the bridge that javac adds. One
 * that takes a {@code Seq} must be declared twice.
 */
@SuppressWarnings("serial")
abstract class PlanNode extends SparkPlan {
  private final Object[] arguments;
  private @Nullable SQLMetric outputRows;

  PlanNode(Object... arguments) {
    this.arguments = arguments;
  }

  abstract List<Attribute> columns();

  abstract List<SparkPlan> inputs();

  abstract PlanNode withInputs(List<SparkPlan> inputs);

  @Override
  public Seq<Attribute> output() {
    return Scala.toSeq(columns());
  }

  @Override
  public AttributeSet producedAttributes() {
    return outputSet();
  }

  @Override
  public Seq<SparkPlan> children() {
    return Scala.toSeq(inputs());
  }

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return withInputs(Scala.toList(children));
  }

  /** The same method as Spark 4 declares it. */
  public TreeNode<SparkPlan> withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<SparkPlan> children) {
    return withInputs(Scala.toList(children));
  }

  @Override
  public Map<String, SQLMetric> metrics() {
    return new Map.Map1<>("numOutputRows", outputRows());
  }

  final synchronized SQLMetric outputRows() {
    if (outputRows == null) {
      outputRows = SQLMetrics.createMetric(sparkContext(), "number of output rows");
    }
    return outputRows;
  }

  @Override
  public int productArity() {
    return arguments.length;
  }

  @Override
  public Object productElement(int position) {
    return arguments[position];
  }

  @Override
  public boolean canEqual(Object other) {
    return getClass().isInstance(other);
  }

  @Override
  public boolean equals(Object other) {
    return canEqual(other) && Arrays.equals(arguments, ((PlanNode) other).arguments);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(arguments);
  }
}
