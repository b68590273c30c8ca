package cistern.spark;

import java.lang.reflect.Constructor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.collection.Iterable;
import scala.collection.Iterator;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.List$;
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

  /** A list is the one kind of {@code Seq} that both lines take. */
  static <T> scala.collection.immutable.List<T> toSeq(List<? extends T> items) {
    scala.collection.immutable.List<T> seq = List$.MODULE$.empty();
    for (int i = items.size() - 1; i >= 0; i--) {
      seq = new $colon$colon<>(items.get(i), seq);
    }
    return seq;
  }

  /** The items of a {@code Seq} that came with no type, as from a tuple. */
  static <T> List<T> items(Object seq, Class<T> type) {
    return toList((Iterable<?>) seq).stream().map(type::cast).toList();
  }

  static List<Attribute> output(QueryPlan<?> plan) {
    return items(get(plan, "output"), Attribute.class);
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
      throw unsupported(e);
    }
  }

  /** Assigns to a {@code var} whose type is not the same in both lines. */
  static void set(Object owner, String name, Object value) {
    try {
      MethodUtils.invokeMethod(owner, name + "_$eq", value);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  /** Makes an instance of a case class. Parameters after those given take their defaults. */
  static <T> T create(Class<T> type, Object... given) {
    try {
      Constructor<?> primary =
          Collections.max(
              List.of(type.getConstructors()),
              Comparator.comparingInt(Constructor::getParameterCount));
      Object[] arguments = Arrays.copyOf(given, primary.getParameterCount());
      for (int i = given.length; i < arguments.length; i++) {
        arguments[i] = type.getMethod("$lessinit$greater$default$" + (i + 1)).invoke(null);
      }
      return type.cast(primary.newInstance(arguments));
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      throw unsupported(e);
    }
  }

  private static LinkageError unsupported(Exception cause) {
    return new LinkageError("this version of Spark is not supported", cause);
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
