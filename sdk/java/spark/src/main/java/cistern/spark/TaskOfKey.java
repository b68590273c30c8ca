package cistern.spark;

import cistern.read.Query;
import cistern.read.Router;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import scala.collection.IndexedSeq;
import scala.collection.immutable.Seq;

/**
 * What a lookup join shuffles by: a number that Spark hashes to the task that reads a key's file.
 * It is public, and has its methods, for the same reasons as a {@link PlanNode}.
 */
@SuppressWarnings("serial")
public final class TaskOfKey extends Expression implements CodegenFallback, Serializable {
  /** The shares of one read. Two that are equal send each key to the same task. */
  static final class Shares implements Serializable {
    private static final int SPARK_SEED = 42;

    private final TableRead read;
    private final JoinKeys keys;
    private final Router router;

    /** For each task, a number that hashes to it. With any other hash they are only less even. */
    private final int[] labels;

    Shares(TableRead read, JoinKeys keys, int tasks) {
      this.read = read;
      this.keys = keys;
      router = read.table.lookups().router(tasks);
      labels = new int[tasks];
      for (int label = 1, missing = tasks; missing > 0; label++) {
        int task = Math.floorMod(Murmur3_x86_32.hashInt(label, SPARK_SEED), tasks);
        if (labels[task] == 0) {
          labels[task] = label;
          missing--;
        }
      }
    }

    int tasks() {
      return labels.length;
    }

    private int labelOf(InternalRow values) {
      Query query = keys.query(values);
      return query == null ? values.hashCode() : labels[router.taskOf(query)];
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Shares shares
          && read.equals(shares.read)
          && keys.equals(shares.keys)
          && tasks() == shares.tasks();
    }

    @Override
    public int hashCode() {
      return read.hashCode();
    }
  }

  private final Expression values;
  private final Shares shares;

  /** {@code values} is a struct of what the row is joined on. */
  public TaskOfKey(Expression values, Shares shares) {
    this.values = values;
    this.shares = shares;
  }

  @Override
  public Object eval(InternalRow row) {
    return shares.labelOf((InternalRow) values.eval(row));
  }

  @Override
  public ExprCode doGenCode(CodegenContext context, ExprCode result) {
    return CodegenFallback.super.doGenCode(context, result);
  }

  @Override
  public DataType dataType() {
    return DataTypes.IntegerType;
  }

  @Override
  public boolean nullable() {
    return false;
  }

  @Override
  public Seq<Expression> children() {
    return Scala.toSeq(List.of(values));
  }

  @Override
  public Expression withNewChildrenInternal(IndexedSeq<Expression> children) {
    return new TaskOfKey(Scala.toList(children).get(0), shares);
  }

  /** The same method as Spark 4 declares it. */
  public TreeNode<Expression> withNewChildrenInternal(
      scala.collection.immutable.IndexedSeq<Expression> children) {
    return withNewChildrenInternal((IndexedSeq<Expression>) children);
  }

  @Override
  public int productArity() {
    return 2;
  }

  @Override
  public Object productElement(int position) {
    return List.of(values, shares).get(position);
  }

  @Override
  public boolean canEqual(Object other) {
    return other instanceof TaskOfKey;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TaskOfKey task
        && values.equals(task.values)
        && shares.equals(task.shares);
  }

  @Override
  public int hashCode() {
    return Objects.hash(values, shares);
  }

  @Override
  public String toString() {
    return "task_of_key(" + values + ")";
  }
}
