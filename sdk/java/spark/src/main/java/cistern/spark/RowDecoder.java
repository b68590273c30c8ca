package cistern.spark;

import cistern.Column;
import cistern.cell.Cells;
import cistern.read.RowBatch;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Turns stored rows into Spark's, in batches or one at a time.
 *
 * @param lastMapKeyWins whether a map may repeat a key, which Spark's maps cannot
 */
record RowDecoder(List<Column> columns, boolean lastMapKeyWins) implements Serializable {
  static RowDecoder of(List<Column> columns, SQLConf conf) {
    String policy = conf.getConfString("spark.sql.mapKeyDedupPolicy");
    return new RowDecoder(columns, policy.equalsIgnoreCase("LAST_WIN"));
  }

  /** {@code refill} replaces a batch's rows, or returns false if there are no more. */
  Iterator<ColumnarBatch> batches(Predicate<RowBatch> refill) {
    return new SparkBatch(columns, lastMapKeyWins).showEach(refill);
  }

  /** Takes one record for each row. A row, with all that is in it, is lent until the next. */
  <T> Iterator<InternalRow> decode(Iterator<T> records, Function<T, Cells> cellsOf) {
    SparkBatch batch = new SparkBatch(columns, lastMapKeyWins);
    return asRows(
        records,
        record -> {
          batch.rows.clear();
          batch.rows.add(cellsOf.apply(record));
          return batch.show().getRow(0);
        });
  }

  /** Makes the rows of batches fit for any use. Each is lent until {@code hasNext} is called. */
  Iterator<InternalRow> rows(Iterator<InternalRow> ofBatches) {
    return asRows(ofBatches, row -> row);
  }

  /**
   * Nested values are copied out of their vectors. Spark's views of those suit only generated code:
   * in 3.5 an interpreted expression would take a null field for 0.
   */
  private <T> Iterator<InternalRow> asRows(Iterator<T> sources, Function<T, InternalRow> view) {
    Function<T, InternalRow> rowOf =
        columns.stream().anyMatch(column -> column.kind().isNested())
            ? view.andThen(UnsafeProjection.create(SparkTypes.toSpark(columns))::apply)
            : view;
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return sources.hasNext();
      }

      @Override
      public InternalRow next() {
        return rowOf.apply(sources.next());
      }
    };
  }
}
