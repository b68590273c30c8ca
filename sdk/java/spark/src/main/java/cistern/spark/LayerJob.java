package cistern.spark;

import static cistern.internal.Errors.conflict;

import cistern.CisternException;
import cistern.Commit;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.write.Duplicates;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Plan;
import cistern.write.Write;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Writes a DataFrame as one layer. Spark shuffles and sorts the rows, each task streams one
 * partition into files, and the driver finishes the write with one attempt's files for each.
 */
final class LayerJob {
  private static final String TAG = "tag";
  private static final String ARRIVAL = "arrival";

  private final SparkSession spark;
  private final Schema schema;
  private final Layout layout;
  private final Duplicates duplicates;
  private final Names names;
  private final Dataset<Row> input;

  /** Finds the schema's columns in the data by name, and refuses a type that does not fit. */
  LayerJob(Dataset<Row> data, Schema schema, Layout layout, Duplicates duplicates) {
    this.spark = data.sparkSession();
    this.schema = schema;
    this.layout = layout;
    this.duplicates = duplicates;
    this.names = Names.of(spark);
    // From here on columns go by position, so that no name needs quoting or can clash.
    List<String> given = List.of(data.columns());
    input =
        data.toDF(IntStream.range(0, given.size()).mapToObj(LayerJob::name).toArray(String[]::new))
            .select(
                schema.columns().stream()
                    .map(column -> functions.col(name(names.find(column.name(), given))))
                    .toArray(Column[]::new));
    new RowEncoder(schema, input.schema(), names);
  }

  /**
   * Runs the job and finishes the write, which was begun with the same schema and choices.
   *
   * @param earlier a version whose keys count as duplicates too, or 0
   */
  Optional<Commit> run(Write write, Location location, long earlier) {
    Reports<Written> written = new Reports<>(spark, Written.class);
    Tagger tagger = new Tagger(spark, write.plan(), schema, layout, input.schema(), names);
    boolean complete = false;
    try {
      shuffleAndSort(tagger)
          .foreachPartition(
              new WriteTask(
                  location.ship(),
                  write.plan(),
                  schema,
                  input.schema(),
                  names,
                  earlier == 0 ? null : new EarlierKeys(earlier, duplicates),
                  written,
                  TaskFailures.of(spark)));
      if (written.received().stream().mapToLong(Written::checksum).sum() != tagger.checksum()) {
        throw conflict(
            "Spark computed part of the DataFrame again and got other rows, so some would be lost"
                + " or doubled; nothing was published. Run the job again, or checkpoint the"
                + " DataFrame before it is written");
      }
      complete = true;
    } finally {
      if (!complete) {
        write.abort(parts(written));
      }
    }
    return write.finish(parts(written));
  }

  private JavaRDD<InternalRow> shuffleAndSort(Tagger tagger) {
    StructType columns = new StructType();
    for (int i = 0; i < schema.columns().size(); i++) {
      columns = columns.add(name(i), SparkTypes.plain(input.schema().fields()[i].dataType()));
    }
    Dataset<Row> rows =
        RowsRelation.toDataFrame(
            spark,
            input.queryExecution().toRdd().toJavaRDD().mapPartitionsWithIndex(tagger, false),
            columns.add(TAG, DataTypes.LongType, false));

    List<Column> order = new ArrayList<>();
    schema.keyColumns().forEach(c -> order.add(functions.col(name(schema.columns().indexOf(c)))));
    if (duplicates != Duplicates.FAIL) {
      rows = rows.withColumn(ARRIVAL, functions.monotonically_increasing_id());
      order.add(functions.col(ARRIVAL));
    }
    // With the count given, adaptive execution neither joins partitions nor splits them.
    Dataset<Row> shuffled =
        layout.partitioner() == Partitioner.RANGE
            ? rows.repartitionByRange(
                layout.partitions(), order.subList(0, schema.partitionKey()).toArray(Column[]::new))
            : rows.repartition(layout.partitions(), Tagger.route(functions.col(TAG)));
    return shuffled
        .sortWithinPartitions(order.toArray(Column[]::new))
        .queryExecution()
        .toRdd()
        .toJavaRDD();
  }

  private static String name(int position) {
    return "c" + position;
  }

  private static List<Part> parts(Reports<Written> written) {
    return written.received().stream().map(Written::part).toList();
  }

  private record Written(Part part, long checksum) implements Serializable {}

  private record WriteTask(
      Location.Shipped location,
      Plan plan,
      Schema schema,
      StructType types,
      Names names,
      @Nullable EarlierKeys earlier,
      Reports<Written> written,
      TaskFailures failures)
      implements VoidFunction<Iterator<InternalRow>> {
    @Override
    public void call(Iterator<InternalRow> rows) {
      try {
        write(rows);
      } catch (CisternException e) {
        throw failures.toThrow(e);
      }
    }

    private void write(Iterator<InternalRow> rows) {
      if (!rows.hasNext()) {
        return;
      }
      TaskContext task = TaskContext.get();
      RowEncoder encoder = new RowEncoder(schema, types, names);
      int tag = schema.columns().size();
      long checksum = 0;
      Store store = location.store();
      try (PartitionWriter writer = plan.open(store, task.partitionId())) {
        EarlierKeys.Sieve sieve = earlier == null ? null : earlier.before(writer, store, schema);
        Consumer<Cells> sink = sieve == null ? writer::add : sieve::add;
        while (rows.hasNext()) {
          InternalRow row = rows.next();
          sink.accept(encoder.encode(row));
          checksum += Tagger.weight(row.getLong(tag));
        }
        if (sieve != null) {
          sieve.flush();
        }
        task.killTaskIfInterrupted();
        Part part = writer.finish();
        written.send(new Written(part, checksum));
        TaskStore.countOutput(task, part);
      }
    }
  }
}
