package cistern.spark;

import cistern.Column;
import cistern.read.Lookups;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.ClusteredDistribution;
import org.apache.spark.sql.catalyst.plans.physical.Distribution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;
import scala.collection.Seq;

/**
 * The node that joins its child's rows to a table by looking up their keys. It has Spark shuffle
 * and sort them as the table's files are, so that a block is fetched about once, however many keys
 * there are. It is public only for Spark's sake.
 */
@SuppressWarnings("serial")
public final class LookupJoin extends PlanNode {
  /** Which of the child's rows come out. */
  enum Type {
    INNER,
    OUTER,
    SEMI,
    ANTI;

    boolean hasTableColumns() {
      return this == INNER || this == OUTER;
    }
  }

  /** All that is neither a plan nor an expression, and so all that Spark never rewrites. */
  record Spec(Type type, boolean tableFirst, TableRead read, JoinKeys keys, TaskOfKey.Shares shares)
      implements Serializable {}

  private final SparkPlan child;
  private final Seq<Expression> keys;
  private final Expression filter;
  private final Seq<Expression> results;
  private final Seq<Attribute> resultNames;
  private final Expression condition;
  private final Spec spec;

  /**
   * The table's columns are bound to positions, since Spark compares plans by the positions of
   * their children's columns, and could take one of the table's for another.
   *
   * @param keys what the child's rows are joined on
   * @param filter bound to the columns that are read
   * @param results the table's side of the join, bound likewise
   * @param condition the whole of it, bound to a row that starts with the results
   */
  public LookupJoin(
      SparkPlan child,
      Seq<Expression> keys,
      Expression filter,
      Seq<Expression> results,
      Seq<Attribute> resultNames,
      Expression condition,
      Spec spec) {
    super(child, keys, filter, results, resultNames, condition, spec);
    this.child = child;
    this.keys = keys;
    this.filter = filter;
    this.results = results;
    this.resultNames = resultNames;
    this.condition = condition;
    this.spec = spec;
  }

  @Override
  List<Attribute> columns() {
    List<Attribute> other = Scala.output(child);
    List<Attribute> table = spec.type.hasTableColumns() ? Scala.toList(resultNames) : List.of();
    return (spec.tableFirst ? Stream.of(table, other) : Stream.of(other, table))
        .flatMap(List::stream)
        .toList();
  }

  @Override
  List<SparkPlan> inputs() {
    return List.of(child);
  }

  @Override
  PlanNode withInputs(List<SparkPlan> inputs) {
    return new LookupJoin(inputs.get(0), keys, filter, results, resultNames, condition, spec);
  }

  /** The count is fixed, or Spark would size tasks by the keys, and not by what they fetch. */
  @Override
  public scala.collection.immutable.Seq<Distribution> requiredChildDistribution() {
    List<Expression> fields =
        Scala.toList(keys).stream()
            .flatMap(key -> Stream.of(Literal.create("key", DataTypes.StringType), key))
            .toList();
    Expression task =
        new TaskOfKey(Scala.create(CreateNamedStruct.class, Scala.toSeq(fields)), spec.shares);
    return Scala.toSeq(
        List.of(
            Scala.create(
                ClusteredDistribution.class,
                Scala.toSeq(List.of(task)),
                true,
                Option.apply(spec.shares.tasks()))));
  }

  @Override
  public scala.collection.immutable.Seq<Seq<SortOrder>> requiredChildOrdering() {
    List<SortOrder> order = Scala.toList(keys).stream().map(LookupJoin::ascending).toList();
    return Scala.toSeq(List.of(Scala.toSeq(order)));
  }

  private static SortOrder ascending(Expression key) {
    return Scala.create(
        SortOrder.class, key, Ascending$.MODULE$, NullsFirst$.MODULE$, Scala.toSeq(List.of()));
  }

  @Override
  public RDD<InternalRow> doExecute() {
    TableRead read = spec.read;
    List<Attribute> other = Scala.output(child);
    List<Attribute> table = Scala.toList(resultNames);
    List<Attribute> joined = Stream.concat(table.stream(), other.stream()).toList();
    Lookups lookups = read.table.select(read.columns.stream().map(Column::name).toList()).lookups();
    LookupTask task =
        new LookupTask(
            spec.type,
            read.location.ship(),
            lookups,
            spec.keys,
            RowDecoder.of(read.columns, conf()),
            Scala.toList(keys).stream().map(key -> Expressions.bind(key, other, 0)).toList(),
            filter,
            Scala.toList(results),
            Expressions.bind(condition, other, table.size()),
            columns().stream().map(column -> Expressions.bind(column, joined, 0)).toList(),
            outputRows());
    TaskFailures failures = TaskFailures.of(read.spark);
    return EvenShuffle.of(child, read)
        .execute()
        .toJavaRDD()
        .mapPartitions(rows -> failures.guard(() -> task.join(rows)))
        .rdd();
  }

  @Override
  public String nodeName() {
    return "CisternLookupJoin";
  }

  @Override
  public String argString(int maxFields) {
    return "%s, %s, %s".formatted(Scala.toList(keys), spec.type, spec.read);
  }
}
