package cistern.spark;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReturnAnswer;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.collection.immutable.Seq;

/**
 * Plans columnar scans and lookup joins. Whatever it leaves, Spark plans over {@link
 * TableRelation#buildScan}. It leaves everything on a release whose internals it does not fit.
 */
final class Planner extends SparkStrategy {
  private static final Logger LOG = LoggerFactory.getLogger(Planner.class);

  private volatile boolean fits = true;

  /** Adds one after the session's own strategies, unless it has one. */
  static void addTo(SparkSession spark) {
    try {
      ExperimentalMethods methods = spark.sessionState().experimentalMethods();
      synchronized (methods) {
        List<Object> strategies = new ArrayList<>(Scala.seq(methods, "extraStrategies"));
        if (strategies.stream().noneMatch(Planner.class::isInstance)) {
          probe();
          strategies.add(new Planner());
          Scala.set(methods, "extraStrategies", Scala.toSeq(strategies));
        }
      }
    } catch (LinkageError e) {
      warn(e);
    }
  }

  @Override
  public Seq<SparkPlan> apply(LogicalPlan plan) {
    Optional<SparkPlan> planned = Optional.empty();
    try {
      if (fits && plan instanceof ReturnAnswer) {
        NestedUses.judge(plan);
      } else if (fits) {
        planned = plan instanceof Join join ? JoinPlanner.plan(join, this::planLater) : scan(plan);
      }
    } catch (LinkageError e) {
      fits = false;
      warn(e);
    }
    return Scala.toSeq(planned.stream().toList());
  }

  private static Optional<SparkPlan> scan(LogicalPlan plan) {
    Selection selection = Selection.of(plan);
    if (!selection.isOfTable() || !Settings.columnar() || !NestedUses.allowBatches(selection)) {
      return Optional.empty();
    }
    return selection.read().map(read -> scan(selection, read));
  }

  private static SparkPlan scan(Selection selection, TableRead read) {
    List<Attribute> columns = selection.columns();
    SparkPlan plan = new ColumnarScan(Scala.toSeq(columns), read);
    if (!selection.filters().isEmpty()) {
      plan = new FilterExec(Expressions.allOf(selection.filters()), plan);
    }
    if (!selection.results().equals(columns)) {
      plan = Scala.create(ProjectExec.class, Scala.toSeq(selection.results()), plan);
    }
    return plan;
  }

  /** Fails now for what would otherwise fail only once a query runs. */
  private static void probe() {
    for (Class<?> type :
        List.of(Planner.class, ColumnarScan.class, LookupJoin.class, TaskOfKey.class)) {
      for (Method method : type.getMethods()) {
        if (Modifier.isAbstract(method.getModifiers())) {
          throw new AbstractMethodError(method.toString());
        }
      }
    }
    LookupTask.probe();
  }

  private static void warn(LinkageError cause) {
    LOG.warn("On this release of Spark, Cistern has no columnar scan and no lookup join", cause);
  }
}
