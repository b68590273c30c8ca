package cistern.spark;

import cistern.Column;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.read.Split;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Plans the tasks that read one version. They are sized by Spark's settings for files. */
final class ScanJob {
  /** About what a shuffle costs, counted in plain reads of the same rows. */
  private static final int SHUFFLE_COST = 8;

  private static final long ROWS_PER_COUNTING_TASK = 1 << 24;
  private static final long ROWS_PER_EMPTY_BATCH = 4096;

  private final JavaSparkContext context;
  private final SQLConf conf;
  private final Location.Shipped location;
  private final Snapshot table;
  private final TaskFailures failures;

  ScanJob(SparkSession spark, Location location, Snapshot table) {
    this.context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    this.conf = spark.sessionState().conf();
    this.location = location.ship();
    this.table = table;
    this.failures = TaskFailures.of(spark);
  }

  /** The rows of {@link #batches}. Each is lent until {@code hasNext} is called again. */
  JavaRDD<InternalRow> rows(List<Column> columns, List<Query> queries) {
    RowDecoder decoder = RowDecoder.of(columns, conf);
    return batches(columns, queries)
        .flatMap(ColumnarBatch::rowIterator)
        .mapPartitions(decoder::rows);
  }

  /**
   * The queries narrow only the columns that are asked for. Each batch is lent until {@code
   * hasNext} is called again.
   */
  JavaRDD<ColumnarBatch> batches(List<Column> columns, List<Query> queries) {
    if (columns.isEmpty() && table.layers() == 1) {
      return emptyRows(table.rows());
    }
    RowDecoder decoder = RowDecoder.of(columns, conf);
    List<Split> splits = select(table, columns).splits(queries, taskBytes());
    // Each split reads its share of every layer, and so all of a layer that is divided otherwise.
    if (table.layers() > 1 && bytes(splits) > SHUFFLE_COST * taskBytes()) {
      List<Column> withKey =
          Stream.concat(table.schema().keyColumns().stream(), columns.stream()).distinct().toList();
      List<List<Split>> layers =
          IntStream.range(0, table.layers())
              .mapToObj(i -> select(table.records(i, i + 1), withKey).splits(queries, taskBytes()))
              .toList();
      if (bytes(splits) > SHUFFLE_COST * layers.stream().mapToLong(ScanJob::bytes).sum()) {
        return new ShuffleMerge(withKey, table.schema().key().size(), decoder, failures)
            .merge(layers.stream().map(layer -> this.<Row>read(layer, rows -> rows)).toList());
      }
    }
    return read(splits, reader -> decoder.batches(reader::next));
  }

  /**
   * All that {@code count(*)} needs. One layer hides no rows, so its range index has their number.
   */
  private JavaRDD<ColumnarBatch> emptyRows(long count) {
    int tasks = (int) (1 + count / ROWS_PER_COUNTING_TASK);
    return context
        .sc()
        .range(0, count, ROWS_PER_EMPTY_BATCH, tasks)
        .toJavaRDD()
        .map(
            first ->
                new ColumnarBatch(
                    new ColumnVector[0],
                    (int) Math.min(ROWS_PER_EMPTY_BATCH, count - (Long) first)));
  }

  private static Snapshot select(Snapshot snapshot, List<Column> columns) {
    return snapshot.select(columns.stream().map(Column::name).toList());
  }

  /** A task converts its own rows, since each step of an RDD would put more iterators between. */
  private <T> JavaRDD<T> read(List<Split> splits, FlatMapFunction<SplitReader, T> convert) {
    List<byte[]> tasks = new ArrayList<>();
    List<Split> task = new ArrayList<>();
    long bytes = 0;
    for (Split split : splits) {
      if (!task.isEmpty() && bytes + split.bytes() > taskBytes()) {
        tasks.add(Parcel.pack(task.toArray(Split[]::new)));
        task.clear();
        bytes = 0;
      }
      task.add(split);
      bytes += split.bytes();
    }
    tasks.add(Parcel.pack(task.toArray(Split[]::new)));
    Location.Shipped shipped = location;
    TaskFailures shippedFailures = failures;
    return context
        .parallelize(tasks, tasks.size())
        .mapPartitions(
            one ->
                shippedFailures.guard(
                    () ->
                        convert.call(
                            new SplitReader(shipped, Parcel.unpack(one.next(), Split[].class)))));
  }

  private long taskBytes() {
    long perCore = table.bytes() / context.defaultParallelism();
    return Math.min(conf.filesMaxPartitionBytes(), Math.max(conf.filesOpenCostInBytes(), perCore));
  }

  private static long bytes(List<Split> splits) {
    return splits.stream().mapToLong(Split::bytes).sum();
  }
}
