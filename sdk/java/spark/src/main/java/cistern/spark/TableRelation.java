package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.internal.catalog.Expectations;
import cistern.read.Snapshot;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CatalystScan;
import org.apache.spark.sql.sources.InsertableRelation;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.Seq;

/**
 * A table as a DataFrame, a view or an entry of the catalog. It stays on the version that it opened
 * until rows are inserted through it. Its snapshots only plan, and so hold no files to close.
 */
final class TableRelation extends BaseRelation implements CatalystScan, InsertableRelation {
  private final SQLContext context;
  private final SparkSession spark;
  private final Options options;
  private final Location location;
  private final StructType schema;

  /** Spark plans a running query again and again, and each time it must get the same version. */
  private final Map<QueryExecution, Optional<Snapshot>> running =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** Empty for a table that has been declared, with its columns and key, but not yet written. */
  private Optional<Snapshot> snapshot;

  /** After an insert, the next use opens the table again. */
  private boolean stale;

  TableRelation(SQLContext context, Options options, @Nullable StructType declared) {
    this.context = context;
    this.spark = context.sparkSession();
    this.options = options;
    this.location = new Location(spark, options);
    if (options.version.isPresent()) {
      snapshot = Optional.of(Snapshot.open(location.store(), options.version.get()));
    } else if (declared != null && options.key.isPresent()) {
      snapshot = location.current();
    } else {
      snapshot = Optional.of(Snapshot.open(location.store()));
    }
    checkExpected();
    if (declared == null) {
      schema = SparkTypes.toSpark(snapshot.orElseThrow().schema().columns());
    } else if (snapshot.isPresent()) {
      schema = new DeclaredSchema(snapshot.get().schema(), Names.of(spark)).fit(declared);
    } else {
      WriteSchema.checkDeclared(declared, options, Names.of(spark));
      schema = declared;
    }
    Planner.addTo(spark);
  }

  @Override
  public SQLContext sqlContext() {
    return context;
  }

  @Override
  public StructType schema() {
    return schema;
  }

  /**
   * Packed rows can take a small part of what they take in Spark, which must not broadcast them.
   */
  @Override
  public long sizeInBytes() {
    return latest()
        .map(table -> Math.max(table.bytes(), table.rows() * schema.defaultSize()))
        .orElse(0L);
  }

  @Override
  public boolean needConversion() {
    return false;
  }

  @Override
  public RDD<Row> buildScan(Seq<Attribute> columns, Seq<Expression> predicates) {
    return RowsRelation.unconverted(
        read(Scala.toList(columns), Scala.toList(predicates))
            .map(TableRead::rows)
            .orElseGet(() -> JavaSparkContext.fromSparkContext(spark.sparkContext()).emptyRDD()));
  }

  /** The same method as Spark 4 declares it, with Scala 2.13's {@code Seq}. */
  public RDD<Row> buildScan(
      scala.collection.immutable.Seq<Attribute> columns,
      scala.collection.immutable.Seq<Expression> predicates) {
    return buildScan((Seq<Attribute>) columns, predicates);
  }

  /** A read of the running query's version, unless the table has not been written yet. */
  Optional<TableRead> read(List<Attribute> columns, List<Expression> predicates) {
    Optional<Snapshot> version =
        CurrentQuery.of(spark)
            .map(query -> running.computeIfAbsent(query, q -> latest()))
            .orElseGet(this::latest);
    if (version.isEmpty()) {
      return Optional.empty();
    }
    Snapshot table = version.get();
    checkEdition(table);
    DeclaredSchema declared = new DeclaredSchema(table.schema(), Names.of(spark));
    List<Column> selected =
        columns.stream().map(column -> declared.column(schema.apply(column.name()))).toList();
    return Optional.of(new TableRead(spark, location, table, selected, predicates));
  }

  @Override
  public void insert(Dataset<Row> data, boolean overwrite) {
    try {
      new Save(data, schema, options).run(overwrite ? SaveMode.Overwrite : SaveMode.Append);
    } finally {
      // Even a failure may have committed. Spark refills its cache within this same query.
      synchronized (this) {
        stale = options.version.isEmpty();
      }
      CurrentQuery.of(spark).ifPresent(running::remove);
    }
  }

  /** Whether it reads a table as it was before a version, without having been asked to. */
  boolean isBehind(Location table, long version) {
    return location.isAt(table)
        && options.version.isEmpty()
        && latest().map(opened -> opened.commit().version()).orElse(0L) < version;
  }

  private synchronized Optional<Snapshot> latest() {
    if (stale) {
      snapshot =
          snapshot.isEmpty() ? location.current() : Optional.of(Snapshot.open(location.store()));
      checkExpected();
      // Every column, since Spark answers some queries from "not null" alone, and asks for none.
      snapshot.ifPresent(
          table -> new DeclaredSchema(table.schema(), Names.of(spark)).require(schema));
      stale = false;
    }
    return snapshot;
  }

  /** Whoever gives the option to a read must not get the rows of another edition. */
  private void checkEdition(Snapshot table) {
    if (options.edition.isPresent() && !options.edition.equals(table.commit().edition())) {
      throw invalid(
          "the option edition names what an overwrite writes: to read that edition, give the option version as \"edition=%s\"",
          options.edition.get());
    }
  }

  private void checkExpected() {
    Expectations.check(options.expected, location.store(), snapshot.map(Snapshot::commit));
  }

  @Override
  public String toString() {
    return "cistern " + location;
  }
}
