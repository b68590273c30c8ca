package cistern.spark;

import cistern.read.Finder;
import cistern.read.Lookups;
import cistern.read.Query;
import cistern.spark.LookupJoin.Type;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Predicate;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;

/**
 * What each task of a {@link LookupJoin} does. It holds a batch of the other side's rows, and
 * streams the table's past them, so its memory depends on neither side's size.
 *
 * @param keyValues bound to the other side's row
 * @param filter bound to the table's row, as the results are
 * @param condition bound to the results and then the other side's row, as the output is
 */
record LookupTask(
    Type type,
    Location.Shipped location,
    Lookups lookups,
    JoinKeys keys,
    RowDecoder decoder,
    List<Expression> keyValues,
    Expression filter,
    List<Expression> results,
    Expression condition,
    List<Expression> output,
    SQLMetric outputRows)
    implements Serializable {
  private static final int BATCH_ROWS = 32_768;
  private static final int BATCH_BYTES = 16 << 20;

  /** Links to what a task calls. */
  static void probe() {
    projection(List.of()).apply(InternalRow.empty());
    predicate(Literal.TrueLiteral()).eval(InternalRow.empty());
  }

  /** Each row is lent until the next is taken. */
  Iterator<InternalRow> join(Iterator<InternalRow> others) {
    return new Joined(this, others);
  }

  private static UnsafeProjection projection(List<Expression> bound) {
    UnsafeProjection projection =
        (UnsafeProjection) UnsafeProjection.createObject(Scala.toSeq(bound));
    projection.initialize(TaskContext.getPartitionId());
    return projection;
  }

  private static BasePredicate predicate(Expression bound) {
    BasePredicate predicate = Predicate.create(bound);
    predicate.initialize(TaskContext.getPartitionId());
    return predicate;
  }

  /** The rows of a batch, from {@code start} up to {@code end}, that have one key. */
  private static final class Group {
    final int start;
    int end;

    Group(int start) {
      this.start = start;
    }
  }

  private static final class Joined implements Iterator<InternalRow> {
    private final TaskContext context = TaskContext.get();
    private final LookupTask task;
    private final Iterator<InternalRow> others;
    private final Finder finder;
    private final UnsafeProjection keyOf;
    private final BasePredicate filter;
    private final UnsafeProjection resultsOf;
    private final BasePredicate condition;
    private final UnsafeProjection outputOf;
    private final InternalRow nulls;
    private final JoinedRow pair = new JoinedRow();

    private final List<InternalRow> batch = new ArrayList<>();
    private final BitSet matched = new BitSet();
    private Finder.Matches matches;
    private Iterator<InternalRow> found = Collections.emptyIterator();

    /** The batch's rows that the table's current row has yet to meet. */
    private int candidate;

    private int candidatesEnd;

    /** How many of the batch's rows have been checked for having had no match. */
    private int swept;

    private @Nullable InternalRow next;

    Joined(LookupTask task, Iterator<InternalRow> others) {
      this.task = task;
      this.others = others;
      finder = task.lookups.open(task.location.store());
      matches = finder.find(List.of());
      keyOf = projection(task.keyValues);
      filter = predicate(task.filter);
      resultsOf = projection(task.results);
      condition = predicate(task.condition);
      outputOf = projection(task.output);
      nulls = new GenericInternalRow(task.results.size());
    }

    @Override
    public boolean hasNext() {
      while (next == null) {
        if (candidate < candidatesEnd) {
          meet(candidate);
          candidate = unsettledFrom(candidate + 1);
        } else if (found.hasNext()) {
          take(found.next());
        } else if (swept < batch.size()) {
          sweep(swept++);
        } else if (others.hasNext()) {
          startBatch();
        } else {
          return false;
        }
      }
      return true;
    }

    @Override
    public InternalRow next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      InternalRow row = outputOf.apply(next);
      next = null;
      task.outputRows.add(1);
      return row;
    }

    private void take(InternalRow tableRow) {
      context.killTaskIfInterrupted();
      context.taskMetrics().inputMetrics().incRecordsRead(1);
      if (candidate >= candidatesEnd) {
        matches.skipQuery();
      } else if (filter.eval(tableRow)) {
        pair.withLeft(resultsOf.apply(tableRow));
      } else {
        candidate = candidatesEnd;
      }
    }

    private void meet(int other) {
      if (condition.eval(pair.withRight(batch.get(other)))) {
        matched.set(other);
        next = task.type == Type.ANTI ? null : pair;
      }
    }

    /** A semi or anti join has done with a row at its first match. */
    private int unsettledFrom(int other) {
      return task.type.hasTableColumns() ? other : matched.nextClearBit(other);
    }

    private void sweep(int other) {
      if (!matched.get(other) && (task.type == Type.OUTER || task.type == Type.ANTI)) {
        next = pair.apply(nulls, batch.get(other));
      }
    }

    private void startBatch() {
      batch.clear();
      matched.clear();
      swept = 0;
      List<Query> queries = new ArrayList<>();
      List<Group> groups = new ArrayList<>();
      UnsafeRow lastKey = null;
      Query query = null;
      long bytes = 0;
      while (batch.size() < BATCH_ROWS && bytes < BATCH_BYTES && others.hasNext()) {
        // They come from a sort, which gives no other kind of row.
        UnsafeRow row = ((UnsafeRow) others.next()).copy();
        UnsafeRow key = keyOf.apply(row);
        if (!key.equals(lastKey)) {
          lastKey = key.copy();
          query = task.keys.query(lastKey);
          if (query != null) {
            queries.add(query);
            groups.add(new Group(batch.size()));
          }
        }
        batch.add(row);
        bytes += row.getSizeInBytes();
        if (query != null) {
          groups.get(groups.size() - 1).end = batch.size();
        }
      }
      matches = finder.find(queries);
      found =
          task.decoder.decode(
              matches,
              match -> {
                candidate = unsettledFrom(groups.get(match.query()).start);
                candidatesEnd = groups.get(match.query()).end;
                return match.row().cells();
              });
    }
  }
}
