package cistern.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.collection.Iterable;
import scala.collection.Iterator;
import scala.runtime.BoxedUnit;

/** Ways into Scala's collections that link under both 2.12 and 2.13. */
final class Scala {
  private Scala() {}

  static <T> List<T> toList(Iterable<T> items) {
    List<T> list = new ArrayList<>();
    for (Iterator<T> each = items.iterator(); each.hasNext(); ) {
      list.add(each.next());
    }
    return list;
  }

  /** Calls a getter that returns a {@code Seq}, and so cannot be linked to. */
  static List<?> seq(Object owner, String getter) {
    return toList((Iterable<?>) get(owner, getter));
  }

  /** Calls a getter whose class or result is not the same in both lines of Spark. */
  static Object get(Object owner, String getter) {
    try {
      return owner.getClass().getMethod(getter).invoke(owner);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("this version of Spark is not supported", e);
    }
  }

  /** Visits those of its subqueries too. */
  static void forEachNode(LogicalPlan plan, Consumer<LogicalPlan> visitor) {
    plan.foreach(
        node -> {
          visitor.accept(node);
          seq(node, "subqueries").forEach(inner -> forEachNode((LogicalPlan) inner, visitor));
          return BoxedUnit.UNIT;
        });
  }
}
