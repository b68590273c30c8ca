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
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return records.hasNext();
      }

      @Override
      public InternalRow next() {
        batch.rows.clear();
        batch.rows.add(cellsOf.apply(records.next()));
        return batch.show().getRow(0);
      }
    };
  }
}
