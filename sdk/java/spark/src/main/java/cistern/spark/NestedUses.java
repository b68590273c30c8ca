package cistern.spark;

import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ElementAt;
import org.apache.spark.sql.catalyst.expressions.Explode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetArrayItem;
import org.apache.spark.sql.catalyst.expressions.GetArrayStructFields;
import org.apache.spark.sql.catalyst.expressions.GetMapValue;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Murmur3Hash;
import org.apache.spark.sql.catalyst.expressions.PosExplode;
import org.apache.spark.sql.catalyst.expressions.Size;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * Decides whether a query may read nested columns in batches. Spark's views of those take a null
 * item for 0 unless asked first whether it is null, and some functions, such as {@code to_xml}, do
 * not ask. So a query gets rows unless all that it does with nested values is known to be safe.
 */
final class NestedUses {
  private static final Set<Class<?>> SAFE =
      Set.of(
          Alias.class,
          ElementAt.class,
          Explode.class,
          GetArrayItem.class,
          GetArrayStructFields.class,
          GetMapValue.class,
          GetStructField.class,
          IsNotNull.class,
          IsNull.class,
          Murmur3Hash.class,
          PosExplode.class,
          Size.class,
          XxHash64.class);

  private static final TreeNodeTag<Boolean> ALL_SAFE = new TreeNodeTag<>("cistern.safeNestedUses");

  private NestedUses() {}

  /** Marks a whole query's tables, which are planned later and cannot see what is above them. */
  static void judge(LogicalPlan query) {
    List<LogicalPlan> tables =
        Scala.items(Scala.get(query, "collectLeaves"), LogicalPlan.class).stream()
            .filter(leaf -> Selection.of(leaf).isOfTable())
            .toList();
    if (!tables.isEmpty()) {
      boolean allSafe = query.find(NestedUses::hasUnsafeUse).isEmpty();
      tables.forEach(table -> table.setTagValue(ALL_SAFE, allSafe));
    }
  }

  static boolean allowBatches(Selection selection) {
    return selection.source().getTagValue(ALL_SAFE).contains(true)
        || selection.columns().stream().noneMatch(column -> isNested(column.dataType()));
  }

  private static boolean hasUnsafeUse(LogicalPlan node) {
    return Scala.items(Scala.get(node, "expressions"), Expression.class).stream()
        .anyMatch(expression -> expression.find(NestedUses::isUnsafeUse).isDefined());
  }

  private static boolean isUnsafeUse(Expression expression) {
    return !SAFE.contains(expression.getClass())
        && Scala.items(Scala.get(expression, "children"), Expression.class).stream()
            .anyMatch(NestedUses::mayBeView);
  }

  /** Any other expression could have a view only by an unsafe use. Some have no type to ask for. */
  private static boolean mayBeView(Expression expression) {
    return (expression instanceof Attribute || SAFE.contains(expression.getClass()))
        && isNested(expression.dataType());
  }

  private static boolean isNested(DataType type) {
    return type instanceof ArrayType
        || type instanceof MapType
        || type instanceof StructType
        || type instanceof UserDefinedType;
  }
}
