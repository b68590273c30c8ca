package cistern.spark;

import cistern.Schema;
import cistern.spark.KeyBox.Interval;
import cistern.spark.LookupJoin.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.Cross$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;

/**
 * Makes a {@link LookupJoin} of a join that can be one, with the table on a given side. The keys
 * only choose what is fetched: Spark's own condition still decides each match.
 */
final class JoinPlanner {
  private static final Map<JoinType, Type> WITH_TABLE_ON_RIGHT =
      Map.of(
          Inner$.MODULE$, Type.INNER,
          Cross$.MODULE$, Type.INNER,
          LeftOuter$.MODULE$, Type.OUTER,
          LeftSemi$.MODULE$, Type.SEMI,
          LeftAnti$.MODULE$, Type.ANTI);
  private static final Map<JoinType, Type> WITH_TABLE_ON_LEFT =
      Map.of(
          Inner$.MODULE$, Type.INNER,
          Cross$.MODULE$, Type.INNER,
          RightOuter$.MODULE$, Type.OUTER);

  /** An equality in the condition, between something of each side. */
  private record Equality(Expression ofTable, Expression ofOther) {}

  private final Join join;
  private final boolean tableFirst;
  private final LogicalPlan tableSide;
  private final LogicalPlan other;

  private JoinPlanner(Join join, boolean tableFirst) {
    this.join = join;
    this.tableFirst = tableFirst;
    tableSide = tableFirst ? join.left() : join.right();
    other = tableFirst ? join.right() : join.left();
  }

  static Optional<SparkPlan> plan(Join join, Function<LogicalPlan, SparkPlan> planLater) {
    // A stream counts its input rows by pairing the leaves of its logical and physical plans.
    if (join.isStreaming()
        || join.condition().isEmpty()
        || !join.condition().get().deterministic()) {
      return Optional.empty();
    }
    // Of two tables, the larger is the one not to scan.
    boolean leftFirst =
        Selection.of(join.left()).isOfTable()
            && JoinCosts.bytes(join.left()) > JoinCosts.bytes(join.right());
    return new JoinPlanner(join, leftFirst)
        .plan(planLater)
        .or(() -> new JoinPlanner(join, !leftFirst).plan(planLater));
  }

  private Optional<SparkPlan> plan(Function<LogicalPlan, SparkPlan> planLater) {
    Type type = (tableFirst ? WITH_TABLE_ON_LEFT : WITH_TABLE_ON_RIGHT).get(join.joinType());
    // Even a runtime filter stays: a later adaptive plan can use only the first one's subqueries.
    Selection selection = Selection.of(tableSide);
    boolean broadcastBegun =
        other instanceof LogicalQueryStage stage
            && stage.physicalPlan() instanceof BroadcastQueryStageExec;
    if (type == null
        || broadcastBegun
        || !selection.isOfTable()
        || !selection.isDeterministic()
        || Settings.lookupJoin() == Settings.Lookups.NEVER) {
      return Optional.empty();
    }
    return selection.read().flatMap(read -> plan(type, selection, read, planLater.apply(other)));
  }

  private Optional<SparkPlan> plan(
      Type type, Selection selection, TableRead read, SparkPlan child) {
    Schema schema = read.table.schema();
    Optional<KeyBox> allowed = read.boxes.stream().reduce(KeyBox::hull);
    if (allowed.isEmpty()) {
      return Optional.empty();
    }
    List<Equality> equalities = terms().stream().flatMap(term -> equality(term).stream()).toList();
    Map<Integer, Expression> byPosition = new HashMap<>();
    for (Equality equality : equalities) {
      int position = read.filter.position(selection.inSource(equality.ofTable));
      byPosition.putIfAbsent(position, equality.ofOther);
    }

    // The prefix is the leading columns that are each either joined on, or fixed by a filter.
    List<Integer> positions = new ArrayList<>();
    int prefix = 0;
    for (Interval column : allowed.get().columns()) {
      if (byPosition.containsKey(prefix)) {
        positions.add(prefix);
      } else if (!column.isPoint()) {
        break;
      }
      prefix++;
    }
    if (positions.isEmpty() || prefix < schema.partitionKey()) {
      return Optional.empty();
    }
    // Spark hashes on every equality, whereas each row of a prefix would meet each with that key.
    boolean comparesMore = prefix < schema.key().size() && equalities.size() > positions.size();
    if (Settings.lookupJoin() == Settings.Lookups.AUTO
        && (comparesMore
            || JoinCosts.favourSpark(join, tableSide, other, read)
            || JoinCosts.hasHugePrefix(read, prefix))) {
      return Optional.empty();
    }

    List<Expression> values = positions.stream().map(byPosition::get).toList();
    JoinKeys keys =
        new JoinKeys(
            schema.keyColumns(),
            allowed.get(),
            positions,
            values.stream().map(Expression::dataType).toList());
    TaskOfKey.Shares shares = new TaskOfKey.Shares(read, keys, JoinCosts.tasks(read));
    return Optional.of(
        node(child, values, selection, new LookupJoin.Spec(type, tableFirst, read, keys, shares)));
  }

  private SparkPlan node(
      SparkPlan child, List<Expression> values, Selection selection, LookupJoin.Spec spec) {
    List<Attribute> columns = selection.columns();
    List<Expression> results =
        selection.results().stream()
            .map(result -> result instanceof Alias alias ? alias.child() : result)
            .map(result -> Expressions.bind(result, columns, 0))
            .toList();
    List<Attribute> names =
        Scala.output(tableSide).stream()
            .map(name -> spec.type() == Type.OUTER ? name.withNullability(true) : name)
            .toList();
    // Spark's order, so that a term which can fail meets no row that Spark would have spared it.
    Expression filter = allOf(selection.filters(), JoinPlanner::isNullCheck);
    Expression condition = allOf(terms(), term -> equality(term).isPresent());
    LookupJoin node =
        new LookupJoin(
            child,
            Scala.toSeq(values),
            Expressions.bind(filter, columns, 0),
            Scala.toSeq(results),
            Scala.toSeq(names),
            Expressions.bind(condition, names, 0),
            spec);
    // If these do not link, it is not yet too late to leave the join to Spark.
    node.requiredChildDistribution();
    node.requiredChildOrdering();
    return node;
  }

  private static Expression allOf(List<Expression> terms, Predicate<Expression> first) {
    return Expressions.allOf(
        Stream.concat(terms.stream().filter(first), terms.stream().filter(first.negate()))
            .toList());
  }

  private static boolean isNullCheck(Expression term) {
    return term instanceof IsNotNull test && test.child() instanceof Attribute;
  }

  private List<Expression> terms() {
    return Expressions.operands(join.condition().get(), And.class);
  }

  /** A key is never null, so for one {@code <=>} matches what {@code =} does. */
  private Optional<Equality> equality(Expression term) {
    if (term instanceof EqualTo || term instanceof EqualNullSafe) {
      BinaryComparison test = (BinaryComparison) term;
      if (isOf(tableSide, test.left()) && isOf(other, test.right())) {
        return Optional.of(new Equality(test.left(), test.right()));
      } else if (isOf(tableSide, test.right()) && isOf(other, test.left())) {
        return Optional.of(new Equality(test.right(), test.left()));
      }
    }
    return Optional.empty();
  }

  private static boolean isOf(LogicalPlan side, Expression expression) {
    return !expression.references().isEmpty()
        && expression.references().subsetOf(side.outputSet())
        && !SubqueryExpression.hasSubquery(expression);
  }
}
