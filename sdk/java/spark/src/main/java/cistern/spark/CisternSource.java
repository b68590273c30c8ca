package cistern.spark;

import cistern.Schema;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.command.CreateDataSourceTableAsSelectCommand;
import org.apache.spark.sql.execution.command.CreateDataSourceTableCommand;
import org.apache.spark.sql.execution.streaming.Sink;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.SchemaRelationProvider;
import org.apache.spark.sql.sources.StreamSinkProvider;
import org.apache.spark.sql.streaming.OutputMode;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Map;

/**
 * What Spark finds for {@code format("cistern")} and {@code USING cistern}. It uses the first data
 * source API, since the second has no bare {@code save} to a path, and no SQL without a catalog.
 */
public final class CisternSource
    implements DataSourceRegister,
        RelationProvider,
        SchemaRelationProvider,
        CreatableRelationProvider,
        StreamSinkProvider {
  public CisternSource() {}

  @Override
  public String shortName() {
    return "cistern";
  }

  @Override
  public BaseRelation createRelation(SQLContext context, Map<String, String> parameters) {
    return new TableRelation(context, new Options(parameters), null);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, Map<String, String> parameters, StructType declared) {
    Optional<CreateDataSourceTableCommand> create =
        running(context, CreateDataSourceTableCommand.class);
    create.ifPresent(command -> refusePartitioning(command.table()));
    Options options = new Options(parameters);
    if (create.isPresent() && options.path.isEmpty()) {
      // Spark chooses a managed table's path only after this.
      WriteSchema.checkDeclared(declared, options, Names.of(context.sparkSession()));
      return described(context, declared);
    }
    return new TableRelation(context, options, declared);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, SaveMode mode, Map<String, String> parameters, Dataset<Row> data) {
    Optional<CreateDataSourceTableAsSelectCommand> create =
        running(context, CreateDataSourceTableAsSelectCommand.class);
    create.ifPresent(command -> refusePartitioning(command.table()));
    // For a name that is new to its catalog Spark says to overwrite, even if the user said to
    // append.
    SaveMode asked = create.map(CreateDataSourceTableAsSelectCommand::mode).orElse(mode);
    Schema written = new Save(data, null, new Options(parameters)).run(asked);
    // Spark wants only the schema. To open the table again could fail a write that has committed.
    return described(context, SparkTypes.toSpark(written.columns()));
  }

  @Override
  public Sink createSink(
      SQLContext context,
      Map<String, String> parameters,
      scala.collection.Seq<String> partitionBy,
      OutputMode mode) {
    if (!Scala.toList(partitionBy).isEmpty()) {
      throw Options.partitionByRefused();
    }
    return new StreamSink(context.sparkSession(), Options.ofStream(parameters), mode);
  }

  /** The same method as Spark 4 declares it, with Scala 2.13's {@code Seq}. */
  public Sink createSink(
      SQLContext context,
      Map<String, String> parameters,
      scala.collection.immutable.Seq<String> partitionBy,
      OutputMode mode) {
    return createSink(context, parameters, (scala.collection.Seq<String>) partitionBy, mode);
  }

  private static <T> Optional<T> running(SQLContext context, Class<T> command) {
    return CurrentQuery.of(context.sparkSession())
        .map(QueryExecution::logical)
        .filter(command::isInstance)
        .map(command::cast);
  }

  /** Spark records a new table's PARTITIONED BY in its catalog, and does not tell the source. */
  private static void refusePartitioning(CatalogTable table) {
    if (table.bucketSpec().isDefined()
        || !Scala.seq(table, "partitionColumnNames").isEmpty()
        || table.properties().contains("clusteringColumns")) {
      throw Options.partitionByRefused();
    }
  }

  private static BaseRelation described(SQLContext context, StructType schema) {
    return new BaseRelation() {
      @Override
      public SQLContext sqlContext() {
        return context;
      }

      @Override
      public StructType schema() {
        return schema;
      }
    };
  }
}
