package cistern.spark;

import cistern.Column;
import cistern.read.RowBatch;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Predicate;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** One task's batch of rows, and Spark's view of it. */
final class SparkBatch {
  final RowBatch rows;
  private final boolean lastMapKeyWins;
  private final SparkVector[] vectors;
  private final ColumnarBatch view;

  SparkBatch(List<Column> columns, boolean lastMapKeyWins) {
    this.lastMapKeyWins = lastMapKeyWins;
    rows = new RowBatch(columns);
    vectors = new SparkVector[columns.size()];
    for (int i = 0; i < vectors.length; i++) {
      vectors[i] = new SparkVector(rows.vector(i));
    }
    view = new ColumnarBatch(vectors);
  }

  /** Lends the rows to Spark, until they are changed. */
  ColumnarBatch show() {
    for (int i = 0; i < vectors.length; i++) {
      vectors[i].unpack(rows.columns().get(i).name(), lastMapKeyWins);
    }
    view.setNumRows(rows.rows());
    return view;
  }

  /**
   * Shows the batch each time that {@code refill} has found more rows for it. As with Parquet, one
   * is lent only until {@code hasNext} is called again.
   */
  Iterator<ColumnarBatch> showEach(Predicate<RowBatch> refill) {
    return new Iterator<>() {
      private boolean filled;

      @Override
      public boolean hasNext() {
        filled = filled || refill.test(rows);
        return filled;
      }

      @Override
      public ColumnarBatch next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        filled = false;
        return show();
      }
    };
  }
}
