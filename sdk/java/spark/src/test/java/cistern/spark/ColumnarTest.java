package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.append;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.overwrite;
import static cistern.spark.Sparks.rows;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.Metadata;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** With and without the columnar reader, a table reads as the DataFrames that were written. */
@Tag("smoke")
class ColumnarTest extends TableTest {
  private static final String COLUMNAR = "spark.cistern.columnar";

  /** Enough for several batches in one task. */
  private static final int ROWS = 5000;

  /** Each is made from {@code n}, which is null in some rows. */
  private static final List<String> EVERY_TYPE =
      List.of(
          "n % 2 = 0 AS flag",
          "tinyint(n % 128) AS i8",
          "smallint(n % 32768) AS i16",
          "int(n) AS i32",
          "n * 4294967291 AS i64",
          "date_from_unix_date(int(n % 100000)) AS day",
          "timestamp_micros(n * 1000) AS time",
          "CAST(timestamp_micros(n * 999) AS TIMESTAMP_NTZ) AS clock",
          "float(n / 7) AS f32",
          "n / 7 AS f64",
          "CAST(n % 100000 / 100 AS DECIMAL(9,2)) AS narrow",
          "CAST(n AS DECIMAL(38,10)) AS wide",
          "CAST(n AS DECIMAL(19,0)) + 9223372036854775808 AS u64",
          "concat('é', n) AS text",
          "repeat('ab', int(n % 3)) AS word",
          "unhex(hex(n)) AS bytes",
          "IF(n % 5 = 0, NULL, slice(array(float(n), NULL, float(n / 3)), 1, int(pmod(id, 4)))) AS floats",
          "array(array(string(n), NULL), NULL, array()) AS lists",
          "IF(n % 3 = 0, NULL, struct(n, struct(string(n) AS s, array(n) AS a) AS inside)) AS pair",
          "array(struct(int(n) AS i, CAST(n AS DECIMAL(30,2)) AS d), NULL) AS pairs",
          "IF(n % 4 = 0, NULL, map(string(id), array(n), 'none', NULL)) AS lookup");

  @Test
  void everyTypeOverLayers() {
    Dataset<Row> base = everyType(0);
    overwrite(base, table, "key=shop,id", "partitions=2", "blockSize=64k");
    Dataset<Row> changed =
        everyType(1).where("id % 9 = 0 OR id BETWEEN 700 AND 900").withColumn("added", expr("id"));
    append(changed, table, "partitioner=hash", "partitions=3", "compression=zstd", "compact=false");
    append(base.where("id % 31 = 0").select("shop", "id"), table, "delete=true", "compact=false");

    Dataset<Row> expected =
        base.where("id % 9 != 0 AND id NOT BETWEEN 700 AND 900")
            .unionByName(changed, true)
            .where("id % 31 != 0")
            .localCheckpoint();
    List<UnaryOperator<Dataset<Row>>> queries =
        List.of(
            all -> all,
            all -> all.groupBy().count(),
            // Generated code reads these from the vectors, and copies some.
            all ->
                all.where("shop IN ('shop 1', 'shop 7') AND id > 450")
                    .selectExpr(
                        "added",
                        "pair.inside.s",
                        "pairs.i",
                        "floats",
                        "lookup[string(id)]",
                        "hash(pair, lists)",
                        "explode(pairs)"));
    for (UnaryOperator<Dataset<Row>> query : queries) {
      assertBothWays(() -> query.apply(load(table)), rows(query.apply(expected)));
    }
  }

  @Test
  void aNullItemStaysNullWhateverReadsIt() {
    Dataset<Row> items =
        SPARK
            .range(0, 4, 1, 1)
            .withColumn("n", expr("nullif(id % 2, 0)"))
            .selectExpr("id", "struct(n, array(n, 7) AS numbers) AS pair");
    overwrite(items, table, "key=id", "partitions=1");
    List<String> uses = new ArrayList<>(List.of("exists(pair.numbers, x -> x IS NULL)"));
    if (SPARK.catalog().functionExists("to_xml")) {
      uses.add("to_xml(pair)");
    }
    for (String use : uses) {
      // The join puts the use out of the scan's sight, but in the same generated code.
      UnaryOperator<Dataset<Row>> query =
          all -> all.join(broadcast(SPARK.range(3)), "id").selectExpr("id", use);
      Dataset<Row> answer = query.apply(load(table));
      assertThat(rows(answer)).isEqualTo(rows(query.apply(items)));
      assertThat(answer.queryExecution().executedPlan().toString()).doesNotContain("CisternScan");
    }
  }

  @Test
  void aUserDefinedType() {
    Dataset<Row> points = Point.frame(SPARK, new Point(1.5, -2));
    overwrite(points, table, "key=id", "partitions=1");
    assertBothWays(
        () -> SPARK.read().format("cistern").schema(points.schema()).load(table), rows(points));
  }

  private static Dataset<Row> everyType(int seed) {
    Dataset<Row> numbers =
        SPARK
            .range(0, ROWS, 1, 1)
            .withColumn("shop", expr("concat('shop ', id div 400)"))
            .withColumn(
                "n",
                expr(
                    "IF(hash(id, %d) %% 6 = 0, NULL, bigint(hash(%d, id)))".formatted(seed, seed)));
    return numbers
        .selectExpr(
            Stream.concat(Stream.of("shop", "id"), EVERY_TYPE.stream()).toArray(String[]::new))
        .withMetadata("u64", Metadata.fromJson("{\"cistern.uint64\": true}"));
  }

  private static void assertBothWays(Supplier<Dataset<Row>> query, List<String> expected) {
    assertThat(expected).isNotEmpty();
    for (boolean columnar : List.of(true, false)) {
      Sparks.with(
          COLUMNAR,
          String.valueOf(columnar),
          () -> {
            Dataset<Row> answer = query.get();
            assertThat(rows(answer)).isEqualTo(expected);
            String plan = answer.queryExecution().executedPlan().toString();
            assertThat(plan.contains("CisternScan")).as(plan).isEqualTo(columnar);
          });
    }
  }
}
