package cistern.spark;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;

/** Takes Catalyst's expressions apart, and puts them together. */
final class Expressions {
  private Expressions() {}

  /** The terms of a chain of ANDs or of ORs, in order. It may be too deep for recursion. */
  static List<Expression> operands(Expression chain, Class<? extends BinaryOperator> operator) {
    List<Expression> operands = new ArrayList<>();
    Deque<Expression> pending = new ArrayDeque<>(List.of(chain));
    while (!pending.isEmpty()) {
      Expression next = pending.pop();
      if (operator.isInstance(next)) {
        pending.push(operator.cast(next).right());
        pending.push(operator.cast(next).left());
      } else {
        operands.add(next);
      }
    }
    return operands;
  }

  static Expression allOf(List<Expression> predicates) {
    return predicates.stream().reduce(And::new).orElse(Literal.TrueLiteral());
  }

  /**
   * Makes an expression read some columns from a row that has them from {@code offset} on. It
   * leaves other columns as they are.
   */
  static Expression bind(Expression expression, List<Attribute> columns, int offset) {
    if (expression instanceof Attribute wanted) {
      int position = indexOf(wanted, columns);
      return position < 0
          ? wanted
          : new BoundReference(
              offset + position, wanted.dataType(), columns.get(position).nullable());
    }
    return expression.mapChildren(child -> bind(child, columns, offset));
  }

  /** The position of a column, or -1. */
  static int indexOf(Attribute wanted, List<Attribute> columns) {
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).exprId().equals(wanted.exprId())) {
        return i;
      }
    }
    return -1;
  }
}
