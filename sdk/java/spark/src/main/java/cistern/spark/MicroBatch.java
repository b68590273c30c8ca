package cistern.spark;

import java.util.Iterator;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;

/**
 * A micro-batch's rows, computed once and kept on the executors. So a sample for the range
 * partitioner, or a second attempt to commit, neither reads the source again nor updates an
 * operator's state again; and their size is known.
 */
final class MicroBatch {
  private final Dataset<Row> data;
  private final JavaRDD<InternalRow> rows;
  private long bytes;

  /**
   * Spark has planned the data as part of a stream, so nothing may be built on it but through its
   * RDD.
   */
  MicroBatch(Dataset<Row> data) {
    this.data = data;
    StructType schema = data.schema();
    rows =
        data.queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(lent -> copies(lent, schema))
            .persist(StorageLevel.MEMORY_AND_DISK());
  }

  void compute() {
    bytes = rows.aggregate(0L, (sum, row) -> sum + ((UnsafeRow) row).getSizeInBytes(), Long::sum);
  }

  Dataset<Row> toDataFrame() {
    return RowsRelation.toDataFrame(data.sparkSession(), rows, data.schema(), bytes);
  }

  void release() {
    rows.unpersist(false);
  }

  private static Iterator<InternalRow> copies(Iterator<InternalRow> lent, StructType schema) {
    UnsafeProjection unsafe = UnsafeProjection.create(schema);
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return lent.hasNext();
      }

      @Override
      public InternalRow next() {
        return unsafe.apply(lent.next()).copy();
      }
    };
  }
}
