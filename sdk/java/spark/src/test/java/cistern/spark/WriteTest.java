package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.append;
import static cistern.spark.Sparks.lastWriteId;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.sql;
import static cistern.spark.Sparks.values;
import static cistern.spark.Sparks.writer;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.Partitioner;
import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.LogicalRDD;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The modes and options of a write, as the Go reader sees their results. */
class WriteTest extends TableTest {
  @Test
  @Tag("smoke")
  void overwritesAppendsAndDeletes() {
    writer(values("id, name", "(1, 'a'), (2, 'b'), (3, 'c')"), "key=id").save(table);
    append(values("id, name", "(2, 'B'), (4, NULL)"), table);
    append(values("name, id", "('ignored', 1), ('twice', 1), ('absent', 9)"), table, "delete=true");
    assertThat(goRows()).containsExactly("2,B", "3,c", "4,");

    overwrite(load(table).where("id > 2"), table);
    assertThat(goRows()).containsExactly("3,c", "4,");
    assertThat(info().get("layers")).hasSize(1);
  }

  @Test
  void onlyAModeChangesATableThatExists() {
    writer(SPARK.range(1), "key=id").mode("ignore").save(table);
    writer(SPARK.range(5), "key=id").mode("ignore").save(table);
    assertRefused(
        () -> writer(SPARK.range(5), "key=id").save(table),
        "mode(\"overwrite\")",
        "mode(\"append\")");
    for (String mode : List.of("overwrite", "error", "ignore")) {
      assertRefused(
          () -> writer(SPARK.range(1), "delete=true").mode(mode).save(table), "delete", "append");
    }
    assertThat(goRows()).containsExactly("0");
  }

  @Test
  void recordsTheLayoutAndMetadataAndAppendsKeepThem() {
    overwrite(
        values("`a.b`, `c,d`, e", "(1, 'x', 2)"),
        table,
        "KEY=A.B, `c,d`,e",
        "partitionKey=a.b,`c,d`",
        "partitioner=hash",
        "partitions=5",
        "compression=zstd",
        "blockSize=4KiB",
        "meta.MapDate=2026-01");
    JsonNode info = info();
    assertThat(info.get("key")).hasToString("[\"a.b\",\"c,d\",\"e\"]");
    assertThat(info.get("partition_key")).hasToString("[\"a.b\",\"c,d\"]");
    assertThat(info.get("metadata")).hasToString("{\"MapDate\":\"2026-01\"}");
    assertThat(layout()).isEqualTo("hash 5 zstd 4096");

    append(load(table), table);
    assertThat(layout()).isEqualTo("hash 1 zstd 4096");
    overwrite(load(table), table);
    assertThat(layout()).isEqualTo("hash 1 zstd 4096");
    overwrite(load(table), table, "key=`a.b`,`c,d`,e");
    assertThat(layout()).isEqualTo("range 1 none 16384");
  }

  @Test
  @Tag("smoke")
  void jobsForOneMapAreRefusedOnAnother() {
    overwrite(SPARK.range(1), table, "key=id", "meta.Map=old");
    append(SPARK.range(1, 2), table, "EXPECT.Map=old");
    sql(
        "CREATE OR REPLACE TEMPORARY VIEW on_old_map USING cistern OPTIONS (path '"
            + table
            + "', 'expect.Map' 'old')");
    sql("INSERT INTO on_old_map VALUES (2)");
    overwrite(load(table).selectExpr("id + 10 AS id"), table, "expect.Map=old", "meta.Map=new");

    String[] words = {"\"Map\" is expected to be \"old\"", "has \"new\""};
    assertRefused(() -> append(SPARK.range(1), table, "expect.Map=old"), words);
    assertRefused(() -> overwrite(load(table), table, "expect.Map=old", "force=true"), words);
    assertRefused(() -> rows(sql("FROM on_old_map SELECT id")), words);
    DataFrameReader reader = SPARK.read().format("cistern").option("expect.Map", "old");
    assertRefused(() -> reader.load(table), words);
    assertThat(rows(reader.option("version", 1).load(table))).containsExactly("(0)");
    assertThat(goRows()).containsExactly("10", "11", "12");
  }

  @Test
  void aStagedWriteIsReadAndPublishedByItsId() {
    overwrite(SPARK.range(2), table, "key=id");
    overwrite(SPARK.range(3), table, "publish=false", "writeIdConf=spark.cistern.nightly");
    String id = SPARK.conf().get("spark.cistern.nightly");
    assertThat(id).isNotEqualTo(lastWriteId());
    assertThat(goRows()).hasSize(2);
    assertThat(rows(SPARK.read().format("cistern").option("version", id).load(table))).hasSize(3);

    go.run("publish", table, id);
    assertThat(goRows()).hasSize(3);
  }

  @Test
  void aStagedWriteForOneMapIsNotPublishedOnAnother() {
    goBuild("id\n1", "--key id --meta map=old");
    append(SPARK.range(2, 3), table, "expect.map=old", "publish=false");
    String id = lastWriteId();
    goBuild("id\n1", "--append --meta map=new");
    assertThat(go.attempt("", "publish", table, id).exitCode()).isEqualTo(4);
    goBuild("id\n1", "--append --meta map=old");
    go.run("publish", table, id);
    assertThat(goRows()).containsExactly("1", "2");
  }

  @Test
  void anOverwriteFromAStaleReadIsRefused() {
    goBuild("id\n1", "--key id");
    Dataset<Row> stale = load(table);
    goBuild("id\n2", "--append");
    assertRefused(() -> overwrite(stale.where("id > 0"), table), "before version 2");
    stale.createOrReplaceTempView("stale");
    Dataset<Row> bySubquery = sql("SELECT id FROM range(9) WHERE id IN (SELECT id FROM stale)");
    assertRefused(() -> overwrite(bySubquery, table), "before version 2");
    overwrite(SPARK.read().format("cistern").option("version", 1).load(table), table);
    assertThat(goRows()).containsExactly("1");
  }

  @Test
  void aCompactionDoesNotMakeAReadStale() {
    goBuild("id\n1", "--key id");
    goBuild("id\n2", "--append --no-compact");
    Dataset<Row> loaded = load(table);
    go.run("compact", table);
    assertThat(info().get("layers")).hasSize(1);
    overwrite(loaded.where("id > 1"), table);
    assertThat(goRows()).containsExactly("2");
  }

  @Test
  void anOverwriteMendsADamagedLayer() throws Exception {
    overwrite(SPARK.range(2), table, "key=id");
    Files.delete(directory.resolve(Path.of("data", lastWriteId(), "range.index")));
    overwrite(SPARK.range(3), table, "key=id");
    assertThat(goRows()).hasSize(3);
  }

  @Test
  void firstAndLastFollowTheOrderOfTheDataFrame() {
    Dataset<Row> descending =
        SPARK.range(0, 3000, 1, 4).selectExpr("id % 3 AS k", "id").orderBy(col("id").desc());
    Sparks.with(
        "spark.sql.adaptive.coalescePartitions.enabled",
        "false",
        () -> {
          overwrite(descending, table, "key=k", "onDuplicate=first", "partitions=2");
          assertThat(goRows()).containsExactly("0,2997", "1,2998", "2,2999");
          overwrite(descending, table, "key=k", "onDuplicate=last", "partitioner=hash");
          assertThat(goRows()).containsExactly("0,0", "1,1", "2,2");
        });
  }

  @Test
  void anAppendMatchesByNameWidensAndAddsColumns() {
    overwrite(
        sql(
            """
            SELECT 1L id, 0.5D ratio, CAST(1 AS DECIMAL(30,2)) price, 'x' note, 1L count,
              named_struct('a', 1L, 'b', array(1L), 'c', 'x') nested"""),
        table,
        "key=id");
    append(
        sql(
            """
            SELECT named_struct('B', array(2Y, NULL), 'a', 3) NESTED, 1.5BD price, 0.25F ratio,
              NULL count, 2S ID, true added"""),
        table);
    assertThat(rows(load(table)))
        .containsExactly(
            "(1, 0.5, 1.00, x, 1, (1, (1), x), null)",
            "(2, 0.25, 1.50, null, null, (3, (2, null), null), true)");
    assertThat(goRows()).hasSize(2);
  }

  @Test
  void notNullIsKeptOnlyWhenAskedFor() {
    Dataset<Row> row = sql("SELECT 1 id, 'a' name, array(1) list");
    overwrite(row, table, "key=id", "keepNotNull=true");
    assertThat(load(table).schema()).isEqualTo(row.schema());
    overwrite(load(table), table);
    assertThat(load(table).schema()).isEqualTo(row.schema());

    append(sql("SELECT 2 id, nullif('b', '') name, array(nullif(2, 0)) list"), table);
    assertRefused(() -> append(row.drop("name"), table), "\"name\"", "not nullable");
    assertRefused(
        () -> append(sql("SELECT 3 id, 'c' name, array(1, NULL) list"), table),
        "\"list.element\" has a null");
    assertThat(goRows()).hasSize(2);
  }

  @Test
  void uint64SurvivesAnAppendAnOverwriteAndACopy() {
    goBuild(
        "{\"id\":18446744073709551615,\"more\":[18446744073709551614]}",
        "--key id --type id=uint64 --type more=list<uint64> --partitioner hash");
    JsonNode columns = info().get("columns");
    append(values("id", "(7)"), table, "partitions=3");
    // Arithmetic drops a column's metadata.
    overwrite(load(table).withColumn("id", col("id").plus(0).cast("decimal(20,0)")), table);
    assertThat(info().get("columns")).isEqualTo(columns);
    assertRefused(() -> append(values("id", "(-1)"), table), "\"id\" is uint64", "-1");

    Dataset<Row> original = load(table);
    table += "-copy";
    overwrite(original, table, "key=id", "partitions=2");
    assertThat(info().get("columns")).isEqualTo(columns);
    assertThat(goRows()).containsExactly("7,", "18446744073709551615,[18446744073709551614]");
  }

  @Test
  void aUserDefinedTypeIsStoredAsItsSqlType() {
    Dataset<Row> points = Point.frame(SPARK, new Point(1.5, -2));
    overwrite(points, table, "key=id");
    assertThat(goRows()).containsExactly("0,\"[1.5,-2.0]\"");
    assertThat(SPARK.read().format("cistern").schema(points.schema()).load(table).first().get(1))
        .isEqualTo(new Point(1.5, -2));
  }

  @Test
  void theDefaultPartitionCountFollowsTheSizeWithinReason() {
    // Spark's estimate ignores these filters, and its job reads few of the rows.
    Dataset<Long> gigabyte = SPARK.range(0, 80_000_000, 1, 2).where("id < 3");
    overwrite(gigabyte, table, "key=id", "partitioner=hash");
    assertThat(layout()).startsWith("hash 8 ");

    Dataset<Long> side = SPARK.range(100_000);
    overwrite(side.join(side.where("id < 3").as("other"), "id"), table);
    assertThat(layout()).startsWith("hash 1 ");

    Dataset<Row> small = SPARK.range(0, 3, 1, 2).toDF();
    overwrite(SPARK.createDataFrame(small.rdd(), small.schema()), table);
    assertThat(layout()).startsWith("hash 2 ");
  }

  @Test
  @Tag("smoke")
  void aWildEstimateIsNotBelievedForHavingBeenCachedOrCheckpointed() {
    Dataset<Row> wide = SPARK.range(0, 3, 1, 2).selectExpr("id", "uuid() AS name");
    Dataset<Row> unknown = SPARK.createDataFrame(wide.rdd(), wide.schema()).select("id");
    Dataset<Long> side = SPARK.range(0, 20_000, 1, 2);
    Dataset<Row> product = side.join(side.as("other"), "id");
    for (Dataset<Row> data : List.of(unknown, unknown.groupBy("id").count(), product)) {
      Dataset<Row> checkpointed = data.localCheckpoint(false);
      try {
        assertThat(PartitionCount.of(checkpointed, Partitioner.RANGE)).isLessThan(3);
        assertThat(PartitionCount.of(data.cache().select("id"), Partitioner.RANGE)).isLessThan(3);
      } finally {
        data.unpersist();
        ((LogicalRDD) checkpointed.queryExecution().analyzed()).rdd().unpersist(false);
      }
    }
  }

  @Test
  void tasksReportWhatTheyWrite() throws Exception {
    List<TaskMetrics> tasks =
        Sparks.tasksOf(() -> overwrite(SPARK.range(500), table, "key=id", "partitions=3"));
    assertThat(tasks.stream().mapToLong(t -> t.outputMetrics().recordsWritten()).sum())
        .isEqualTo(500);
    assertThat(tasks.stream().mapToLong(t -> t.outputMetrics().bytesWritten()).sum())
        .isEqualTo(info().get("bytes").asLong());
  }

  @Test
  void atTheLayerLimitItMakesRoom() {
    for (int i = 0; i < 64; i++) {
      goBuild("id\n" + i, "--key id --append --no-compact");
    }
    append(SPARK.range(64, 70), table, "compact=false");
    assertThat(info().get("layers")).hasSize(64);
    append(SPARK.range(1), table, "delete=true");
    assertThat(info().get("layers")).hasSize(1);
    assertThat(operations()).endsWith("compact", "append", "compact", "delete", "compact");
    assertThat(goRows()).hasSize(69).startsWith("1");
  }

  private String layout() {
    JsonNode layer = newestLayer();
    return String.join(
        " ",
        List.of("partitioner", "partitions", "compression", "block_size").stream()
            .map(field -> layer.get(field).asText())
            .toList());
  }
}
