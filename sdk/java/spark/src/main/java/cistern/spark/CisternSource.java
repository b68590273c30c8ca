package cistern.spark;

import cistern.Schema;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.command.CreateDataSourceTableAsSelectCommand;
import org.apache.spark.sql.execution.command.CreateDataSourceTableCommand;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.sources.RelationProvider;
import org.apache.spark.sql.sources.SchemaRelationProvider;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Map;

/**
 * What Spark finds for {@code format("cistern")} and {@code USING cistern}. It uses the first data
 * source API, since the second has no bare {@code save} to a path, and no SQL without a catalog.
 */
public final class CisternSource
    implements DataSourceRegister,
        RelationProvider,
        SchemaRelationProvider,
        CreatableRelationProvider {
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
    refuseCatalogPartitioning(context);
    return new TableRelation(context, new Options(parameters), declared);
  }

  @Override
  public BaseRelation createRelation(
      SQLContext context, SaveMode mode, Map<String, String> parameters, Dataset<Row> data) {
    refuseCatalogPartitioning(context);
    Options options = new Options(parameters);
    Schema written = new Save(data, data.schema(), options, options.keepNotNull).run(mode);
    // Spark wants only its schema. To open the table again could fail a write that has committed.
    return new BaseRelation() {
      @Override
      public SQLContext sqlContext() {
        return context;
      }

      @Override
      public StructType schema() {
        return SparkTypes.toSpark(written.columns());
      }
    };
  }

  /** Spark records a new table's PARTITIONED BY in its catalog, and does not tell the source. */
  private void refuseCatalogPartitioning(SQLContext context) {
    CatalogTable table =
        CurrentQuery.of(context.sparkSession())
            .map(QueryExecution::logical)
            .map(CisternSource::tableCreatedBy)
            .orElse(null);
    if (table != null
        && shortName().equalsIgnoreCase(table.provider().get())
        && (table.bucketSpec().isDefined()
            || !Scala.seq(table, "partitionColumnNames").isEmpty()
            || table.properties().contains("clusteringColumns"))) {
      throw Options.partitionByRefused();
    }
  }

  private static @Nullable CatalogTable tableCreatedBy(LogicalPlan command) {
    if (command instanceof CreateDataSourceTableCommand create) {
      return create.table();
    }
    return command instanceof CreateDataSourceTableAsSelectCommand create ? create.table() : null;
  }
}
