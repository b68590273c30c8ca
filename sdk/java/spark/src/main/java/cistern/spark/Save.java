package cistern.spark;

import static cistern.internal.Errors.conflict;

import cistern.CisternException;
import cistern.CisternException.Reason;
import cistern.Commit;
import cistern.Compression;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.internal.Errors;
import cistern.read.Snapshot;
import cistern.write.Duplicates;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One save, insert or micro-batch: decides from its mode and options which layer to write. */
final class Save {
  private static final Logger LOG = LoggerFactory.getLogger(Save.class);

  private record Table(Schema schema, Layout layout, long bytes) {}

  private final SparkSession spark;
  private final Dataset<Row> data;
  private final StructType columns;
  private final Options options;
  private final boolean inserts;
  private final boolean keepNotNull;
  private final Location location;
  private final SparkWorkers workers;

  /**
   * An INSERT has the columns that were {@code declared}, which describe the data's by position.
   */
  Save(Dataset<Row> data, @Nullable StructType declared, Options options) {
    this(data, declared, options, new Location(data.sparkSession(), options));
  }

  Save(Dataset<Row> data, @Nullable StructType declared, Options options, Location location) {
    this.spark = data.sparkSession();
    this.data = data;
    this.columns = declared == null ? data.schema() : declared;
    this.options = options;
    this.inserts = declared != null;
    this.keepNotNull = inserts || options.keepNotNull;
    this.location = location;
    this.workers = new SparkWorkers(spark, location);
  }

  /** Returns the schema that was written, or that of the table which was left alone. */
  Schema run(SaveMode mode) {
    spark.conf().unset(options.writeIdConf);
    options.checkForWrite(mode);
    WriteSchema schemas = new WriteSchema(columns, options, Names.of(spark));
    return switch (mode) {
      case Overwrite -> overwrite(schemas);
      case Append -> append(schemas);
      case ErrorIfExists -> create(schemas);
      case Ignore -> createIfAbsent(schemas);
    };
  }

  private Schema overwrite(WriteSchema schemas) {
    Optional<Table> table;
    try {
      table = table();
    } catch (CisternException e) {
      // An overwrite that names its key needs nothing of the old layers, and mends damage to them.
      if (e.reason() != Reason.CORRUPT || options.key.isEmpty()) {
        throw e;
      }
      table = Optional.empty();
    }
    Schema schema = schemas.forRebuild(table.map(Table::schema), keepNotNull);
    if (inserts && table.isPresent()) {
      schema = schemas.spelledAs(table.get().schema, schema);
    }
    Layout layout = layout(table.filter(t -> options.key.isEmpty()));
    if (options.incremental && options.partitions.isEmpty() && table.isPresent()) {
      layout = PartitionCount.keptFrom(table.get().layout, table.get().bytes, layout);
    }
    write(schema, layout, this::rebuild, this::refuseStaleInput);
    return schema;
  }

  private WriteOptions rebuild(Layout layout) {
    WriteOptions rebuild = WriteOptions.rebuild(layout).incremental(options.incremental);
    return options.edition.map(rebuild::edition).orElse(rebuild);
  }

  /**
   * Adds a stream's batch to the table as it was found. It returns false if another process has.
   */
  boolean runBatch(Optional<Snapshot> found, String stream, long number) {
    Optional<Table> table = found.map(Save::describe);
    Schema schema = schemaOver(table, new WriteSchema(columns, options, Names.of(spark)));
    return stack(schema, table, choices -> choices.stream(stream, number));
  }

  private Schema append(WriteSchema schemas) {
    Optional<Table> table = table();
    Schema schema = schemaOver(table, schemas);
    stack(schema, table, UnaryOperator.identity());
    return schema;
  }

  private Schema schemaOver(Optional<Table> table, WriteSchema schemas) {
    if (table.isPresent()) {
      return options.delete
          ? schemas.forDelete(table.get().schema)
          : schemas.forAppend(table.get().schema);
    } else if (options.delete) {
      throw Errors.noTable(location + " to delete from");
    }
    return schemas.forRebuild(Optional.empty(), keepNotNull);
  }

  private boolean stack(Schema schema, Optional<Table> table, UnaryOperator<WriteOptions> adjust) {
    Function<Layout, WriteOptions> operation =
        options.delete ? WriteOptions::delete : WriteOptions::append;
    boolean committed = write(schema, layout(table), operation.andThen(adjust), base -> {});
    if (committed && options.compact) {
      workers.compactAfterAppend();
    }
    return committed;
  }

  private Schema create(WriteSchema schemas) {
    if (table().isPresent()) {
      throw tableExists();
    }
    Schema schema = schemas.forRebuild(Optional.empty(), keepNotNull);
    write(schema, layout(Optional.empty()), this::rebuild, this::refuseAnyTable);
    return schema;
  }

  private Schema createIfAbsent(WriteSchema schemas) {
    try {
      return create(schemas);
    } catch (CisternException e) {
      if (e.reason() != Reason.CONFLICT) {
        throw e;
      }
      spark.conf().unset(options.writeIdConf);
      return table().orElseThrow(() -> e).schema;
    }
  }

  /**
   * A rebuild conflicts with what is committed after it begins. So {@code checkBase} is given the
   * last version that had changed the rows by then, to judge what came before. It returns whether
   * the write was committed.
   */
  private boolean write(
      Schema schema,
      Layout layout,
      Function<Layout, WriteOptions> operation,
      LongConsumer checkBase) {
    LayerJob job = new LayerJob(data, schema, layout, options.onDuplicate);
    Write write =
        Write.begin(
            location.store(),
            schema,
            operation
                .apply(layout)
                .onDuplicate(options.onDuplicate)
                .workers(workers)
                .metadata(options.metadata)
                .expect(options.expected)
                .force(options.force)
                .publish(options.publish));
    if (write.isReplay()) {
      warnIfUnconfirmed(write);
      return false;
    }
    checkBase.accept(write.rowsVersion());
    spark.conf().set(options.writeIdConf, write.id());
    boolean looksBack =
        options.streams && !options.delete && options.onDuplicate != Duplicates.LAST;
    Optional<Commit> result = job.run(write, location, looksBack ? write.baseVersion() : 0);
    warnIfUnconfirmed(write);
    write
        .increment()
        .ifPresent(
            found -> LOG.info("Incremental write {} to {}: {}", write.id(), location, found));
    return result.filter(commit -> commit.writeId().equals(write.id())).isPresent();
  }

  private void warnIfUnconfirmed(Write write) {
    if (write.isUnconfirmed()) {
      LOG.warn(
          "A batch is taken for a replay, unconfirmed: its stream has gone past it, and the"
              + " versions of {} that could show whether it was committed have expired",
          location);
    }
  }

  private void refuseAnyTable(long base) {
    if (base > 0) {
      throw tableExists();
    }
  }

  private void refuseStaleInput(long base) {
    Scala.forEachNode(
        data.queryExecution().analyzed(),
        node -> {
          if (node instanceof LogicalRelation source
              && source.relation() instanceof TableRelation table
              && table.isBehind(location, base)) {
            throw conflict(
                "the input reads %s as it was before version %d, so an overwrite would undo what came since: load or refresh it again, or read with the option version",
                location, base);
          }
        });
  }

  private Layout layout(Optional<Table> table) {
    Layout defaults =
        table.map(Table::layout).orElse(new Layout(Partitioner.RANGE, 1, Compression.NONE, 0));
    Partitioner partitioner = options.partitioner.orElse(defaults.partitioner());
    return new Layout(
        partitioner,
        options.partitions.orElseGet(() -> PartitionCount.of(data, partitioner)),
        options.compression.orElse(defaults.compression()),
        options.blockSize.orElse(defaults.blockSize()));
  }

  private Optional<Table> table() {
    return location.current().map(Save::describe);
  }

  private static Table describe(Snapshot snapshot) {
    try (snapshot) {
      return new Table(snapshot.schema(), snapshot.layout(), snapshot.bytes());
    }
  }

  private CisternException tableExists() {
    return conflict(
        "there is already a table at %s: give mode(\"overwrite\") to replace its rows, or"
            + " mode(\"append\") to add to them",
        location);
  }
}
