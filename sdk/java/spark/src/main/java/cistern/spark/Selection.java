package cistern.spark;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.planning.PhysicalOperation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.Tuple3;

/** A logical plan as {@code SELECT results FROM source WHERE filters}. */
record Selection(List<Expression> results, List<Expression> filters, LogicalPlan source) {
  static Selection of(LogicalPlan plan) {
    Tuple3<?, ?, LogicalPlan> parts = PhysicalOperation.unapply(plan).get();
    return new Selection(
        Scala.items(parts._1(), Expression.class),
        Scala.items(parts._2(), Expression.class),
        parts._3());
  }

  /** The source's columns that it uses, in their order. */
  List<Attribute> columns() {
    List<Expression> uses = Stream.concat(results.stream(), filters.stream()).toList();
    return Scala.output(source).stream()
        .filter(column -> uses.stream().anyMatch(use -> use.references().contains(column)))
        .toList();
  }

  boolean isDeterministic() {
    return Stream.concat(results.stream(), filters.stream()).allMatch(Expression::deterministic);
  }

  /** An expression of its results, in terms of the source's columns. */
  Expression inSource(Expression expression) {
    if (expression instanceof Attribute name) {
      for (Expression result : results) {
        if (result instanceof Alias alias && alias.exprId().equals(name.exprId())) {
          return alias.child();
        }
      }
    }
    return expression.mapChildren(this::inSource);
  }

  boolean isOfTable() {
    return source instanceof LogicalRelation leaf && leaf.relation() instanceof TableRelation;
  }

  /** What it needs of its table, unless that has not been written yet. */
  Optional<TableRead> read() {
    return ((TableRelation) ((LogicalRelation) source).relation()).read(columns(), filters);
  }
}
