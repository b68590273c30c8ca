package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.sql;
import static cistern.spark.Sparks.values;
import static java.util.stream.Collectors.joining;
import static org.apache.commons.lang3.StringUtils.countMatches;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.TableScan;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A lookup join gives the rows that Spark's own join does, and fetches less. */
@Tag("smoke")
class LookupJoinTest extends TableTest {
  private static final String SETTING = "spark.cistern.lookupJoin";
  private static final String BROADCAST = "spark.sql.autoBroadcastJoinThreshold";
  private static final String ANSI = "spark.sql.ansi.enabled";

  @BeforeEach
  void lookUpAlways() {
    SPARK.conf().set(SETTING, "always");
  }

  @AfterEach
  void restoreSettings() {
    SPARK.conf().unset(SETTING);
    SPARK.conf().unset(BROADCAST);
    SPARK.conf().unset(ANSI);
  }

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  void everyTypeOfKey(String partitioner) {
    Random random = new Random(1);
    List<Keys> types = List.of(Keys.values());
    StructType schema =
        new StructType(types.stream().map(t -> t.field(t.name())).toArray(StructField[]::new));
    List<Row> keys =
        Stream.generate(() -> RowFactory.create(types.stream().map(t -> t.next(random)).toArray()))
            .limit(300)
            .toList();
    String key = String.join(",", schema.fieldNames());
    Sparks.overwrite(
        SPARK.createDataFrame(keys.subList(0, 200), schema).selectExpr("*", "hash(*) v"),
        table,
        "key=" + key,
        "partitionKey=BOOL,INT8",
        "partitioner=" + partitioner,
        "partitions=3",
        "blockSize=1k");
    load(table).createOrReplaceTempView("t");
    SPARK.createDataFrame(keys.subList(100, 300), schema).createOrReplaceTempView("o");

    assertThat(compare(1, "SELECT * FROM o JOIN t USING (" + key + ")")).hasSize(100);
  }

  @ParameterizedTest
  @ValueSource(strings = {"range", "hash"})
  void everyJoinOverLayers(String partitioner) {
    Dataset<Row> first = SPARK.range(3000).selectExpr("int(id div 30) a", "id % 30 b", "id v");
    Sparks.overwrite(
        first, table, "key=a,b", "partitioner=" + partitioner, "partitions=3", "blockSize=256");
    Sparks.append(
        first.where("v % 7 = 0").selectExpr("a", "b + 1 b", "-v v", "string(v) added"),
        table,
        "partitions=2",
        "compact=false");
    Sparks.append(first.where("v % 5 = 0 OR a = 8"), table, "delete=true", "compact=false");
    load(table).createOrReplaceTempView("t");
    // Keys that are repeated, null, absent, and equal to a stored one only if cut to 32 bits.
    SPARK
        .range(400)
        .selectExpr(
            "IF(id % 31 = 0, NULL, id % 110 - 2 + IF(id % 13 = 0, 4294967296, 0)) x",
            "int(nullif(id % 22, 9)) y", "id n")
        .createOrReplaceTempView("o");

    List<String> joins =
        partitioner.equals("range")
            ? List.of(
                "n, v, added FROM o JOIN t ON x = a AND y = b",
                "n, v, added FROM o LEFT JOIN t ON x = a AND b BETWEEN 3 AND 7 AND v % 3 = n % 2",
                "n, x, y FROM o SEMI JOIN t ON x = a AND v > 5 * n",
                "n, w, c FROM (SELECT a k, b, v + 1 w, nvl(added, '') c FROM t WHERE v % 2 = 0)"
                    + " RIGHT JOIN o ON k <=> x AND b <=> y")
            : List.of(
                "n, v, added FROM t JOIN o ON x = a AND y < b",
                "n, v, added FROM o LEFT JOIN t ON x + 1 = a AND y = b",
                "n, x, y FROM o ANTI JOIN t ON x = a AND y = b",
                "n, v, added FROM o JOIN t ON a = 7 AND y = b AND v < (SELECT max(n) - 170 FROM o)");
    String union =
        IntStream.range(0, joins.size())
            .mapToObj(
                i -> "SELECT %d, string(struct(*)) FROM (SELECT %s)".formatted(i, joins.get(i)))
            .collect(joining(" UNION ALL "));
    assertThat(compare(joins.size(), union).stream().map(row -> row.charAt(1)).distinct())
        .hasSameSizeAs(joins);
  }

  @Test
  void everyTypeOfValue() {
    Sparks.overwrite(sql(Texts.resource("all-types.sql")), table, "key=id");
    load(table).createOrReplaceTempView("t");
    assertThat(compare(1, "SELECT * FROM range(5) LEFT JOIN t USING (id)")).hasSize(5);
  }

  @Test
  void unsignedKeysMeetSignedValues() {
    goBuild("id\n0\n7\n18446744073709551615", "--key id --type id=uint64");
    load(table).createOrReplaceTempView("t");
    values("x", "(-1L), (7L), (0L)").createOrReplaceTempView("o");
    assertThat(compare(1, "SELECT x FROM o JOIN t ON x = id")).containsExactly("(0)", "(7)");
  }

  @Test
  void aTermThatCanFailMeetsOnlyTheRowsThatSparkGivesIt() {
    goBuild("id,v\n1,1\n2,3\n3,", "--key id");
    load(table).createOrReplaceTempView("t");
    values("x, y", "(1L, 1L), (2L, 2L), (3L, 3L)").createOrReplaceTempView("o");
    SPARK.conf().set(ANSI, true);
    String notNull = "SELECT * FROM t WHERE 1 / nvl(v, 0) > 0 AND v IS NOT NULL";
    assertThat(
            compare(
                1,
                "SELECT x FROM o JOIN ("
                    + notNull
                    + ") ON 1 / (v - y) > 0 AND x = id AND y + 1 = v"))
        .containsExactly("(2)");
  }

  @Test
  void aSemiJoinStopsAtAKeysFirstMatch() throws Exception {
    Sparks.overwrite(SPARK.range(1000).selectExpr("id % 2 a", "id b"), table, "key=a,b");
    Dataset<Row> found = values("a", "(0L), (0L), (1L), (2L)").join(load(table), "a", "semi");
    List<TaskMetrics> tasks =
        Sparks.tasksOf(() -> assertThat(rows(found)).containsExactly("(0)", "(0)", "(1)"));
    assertThat(tasks.stream().mapToLong(task -> task.inputMetrics().recordsRead()).sum())
        .isBetween(2L, 10L);
  }

  @Test
  void byDefaultAPrefixThatIsTooMuchForOneTaskIsScanned() {
    SPARK.conf().unset(SETTING);
    SPARK.conf().set(BROADCAST, "-1");
    Sparks.overwrite(SPARK.range(1000).selectExpr("0L id", "id b"), table, "key=id,b");
    Dataset<Row> few = ofUnknownSize(1);
    assertThat(lookups(few.join(load(table), "id"))).isOne();
    Sparks.with(
        "spark.sql.files.maxPartitionBytes",
        "100",
        () -> {
          assertThat(lookups(few.join(load(table), "id"))).isZero();
          assertThat(lookups(few.toDF("b").join(load(table).where("id = 0"), "b"))).isOne();
        });
  }

  @Test
  void aJoinWithARuntimeFilterCanBePlannedAgain() {
    SPARK.conf().unset(SETTING);
    SPARK.conf().set(BROADCAST, "-1");
    goBuild("id\n1\n2\n5", "--key id");
    Dataset<Row> keys = SPARK.range(100).where("id % 4 = 0").selectExpr("id + 1 id");
    Dataset<Row> joined = keys.join(load(table), "id");
    Sparks.with(
        "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold",
        "0",
        () -> assertThat(rows(joined)).containsExactly("(1)", "(5)"));
    assertThat(joined.queryExecution().optimizedPlan().toString()).contains("might_contain");
    assertThat(lookups(joined)).isOne();
  }

  @Test
  void manyRowsForOneFileAreSharedAmongTasks() throws Exception {
    goBuild("id\n1\n2", "--key id");
    Dataset<Row> hot =
        SPARK.range(0, 40_000, 1, 4).selectExpr("IF(id < 0, 2L, 1L) id", "hash(id) n");
    Dataset<Row> joined = hot.join(load(table), "id").selectExpr("count(*)", "sum(n)");
    List<String> expected = rows(hot.selectExpr("count(*)", "sum(n)"));
    List<TaskMetrics> tasks = Sparks.tasksOf(() -> assertThat(rows(joined)).isEqualTo(expected));
    assertThat(lookups(joined)).isOne();
    assertThat(tasks).allMatch(task -> task.shuffleReadMetrics().recordsRead() <= 30_000);
  }

  @Test
  void aReleaseThatDoesNotLinkGetsRowsAndSparksJoin() {
    goBuild("id\n1\n2", "--key id");
    SparkSession session = SPARK.newSession();
    session.conf().set(SETTING, "always");
    Dataset<Row> stored = session.read().format("cistern").load(table);
    Dataset<Row> joined = stored.join(session.baseRelationToDataFrame(new Unlinked(session)), "id");
    assertThat(rows(joined)).containsExactly("(2)");
    assertThat(joined.queryExecution().executedPlan().toString())
        .doesNotContain("CisternScan", "CisternLookupJoin");
  }

  @Test
  void whatCannotBeLookedUpIsLeftToSpark() {
    Sparks.overwrite(values("a, b, v", "('x', 1, 1), ('1', 2, 2)"), table, "key=a,b");
    load(table).createOrReplaceTempView("t");
    values("s, n", "('X', 1), ('01', 2)").createOrReplaceTempView("o");
    List<String> joins =
        new ArrayList<>(
            List.of(
                "o JOIN t ON n = b",
                "o JOIN t ON s = upper(a)",
                "o JOIN t ON n = a",
                "o JOIN t ON s = a OR n = b",
                "o FULL JOIN t ON s = a",
                "t LEFT JOIN o ON s = a",
                "t SEMI JOIN o ON s = a",
                "o WHERE s NOT IN (SELECT nullif(a, 'x') FROM t)",
                "o WHERE n = 1 OR EXISTS (SELECT 1 FROM t WHERE s = a)",
                "o WHERE n = 1 OR n IN (SELECT id FROM range(5))",
                "o JOIN (SELECT * FROM t WHERE rand() < 2 * v) ON s = a",
                "o JOIN (SELECT a, rand() FROM t) ON s = a"));
    if (!SPARK.version().startsWith("3.")) {
      joins.add("o JOIN t ON s COLLATE UTF8_LCASE = a");
    }
    assertThat(joins).allSatisfy(j -> assertThat(lookups(sql("SELECT * FROM " + j))).isZero());
  }

  @Test
  void aStreamJoinsAsBeforeAndCountsItsRows() throws Exception {
    goBuild("value,n\nx,1\ny,2", "--key value");
    Path input = Files.createDirectory(directory.resolveSibling("input"));
    Files.writeString(input.resolve("lines"), "x\nz\n");
    StreamingQuery query =
        SPARK
            .readStream()
            .text(input.toString())
            .join(load(table), "value")
            .writeStream()
            .format("memory")
            .queryName("enriched")
            .trigger(Trigger.AvailableNow())
            .start();
    query.awaitTermination();
    assertThat(rows(SPARK.table("enriched"))).containsExactly("(x, 1)");
    assertThat(query.recentProgress()[0].numInputRows()).isEqualTo(2);
  }

  @Test
  void byDefaultFewKeysFetchLittleAndManyFetchTheTableOnce() throws Exception {
    SPARK.conf().unset(SETTING);
    Sparks.overwrite(
        SPARK.range(50_000).selectExpr("id", "sha2(string(id), 256) v"),
        table,
        "key=id",
        "partitions=4",
        "blockSize=2k");
    long bytes = info().get("bytes").asLong();
    Dataset<Row> stored = load(table);
    Dataset<Row> few = ofUnknownSize(10);
    assertThat(lookups(few.join(stored, "id"))).as("a table to broadcast").isZero();

    SPARK.conf().set(BROADCAST, "-1");
    assertThat(lookups(few.hint("merge").join(stored, "id"))).isZero();
    assertThat(lookups(SPARK.range(25_000).toDF().join(stored, "id"))).isZero();
    assertThat(lookups(SPARK.range(50).toDF().join(stored, "id"))).isOne();
    Sparks.with(
        "spark.sql.adaptive.enabled",
        "false",
        () -> {
          assertThat(lookups(few.join(stored, "id"))).isZero();
          assertThat(lookups(SPARK.range(50).toDF().join(stored, "id"))).isOne();
        });
    assertThat(bytesToJoin(few, stored, 10)).isBetween(1L, bytes / 20);
    assertThat(bytesToJoin(ofUnknownSize(45_000), stored, 45_000)).isLessThan(bytes * 11 / 10);

    SPARK.conf().set(SETTING, "sometimes");
    assertFails(() -> lookups(few.join(stored, "id")), SETTING, "auto, always, never");
  }

  @Test
  void sparkReusesOnlyWhatIsTheSame() {
    Sparks.overwrite(values("id, v, w", "(1, 'a', 'b'), (2, 'c', 'd')"), table, "key=id");
    load(table).createOrReplaceTempView("old");
    Sparks.append(values("id, v, w", "(1, 'e', 'f')"), table);
    load(table).createOrReplaceTempView("new");
    List<String> reads =
        List.of("v FROM %s old", "v FROM %s old", "w FROM %s old", "v FROM %s new");
    for (String other : List.of("", "range(3) NATURAL JOIN")) {
      Dataset<Row> union =
          sql(
              reads.stream()
                  .map(read -> "(SELECT /*+ REPARTITION(2) */ " + read.formatted(other) + ")")
                  .collect(joining(" UNION ALL ")));
      assertThat(String.join("", rows(union))).isEqualTo("(a)(a)(b)(c)(c)(c)(d)(e)");
      assertThat(union.queryExecution().executedPlan().toString()).contains("ReusedExchange");
    }
    Dataset<Row> cached = sql("SELECT v FROM range(2) NATURAL JOIN new").cache();
    assertThat(rows(cached)).containsExactly("(e)");
    cached.unpersist();
  }

  /** One row, whose size the planner fails to get as it would if a method of Spark's had gone. */
  private static final class Unlinked extends BaseRelation implements TableScan {
    private final SparkSession session;

    Unlinked(SparkSession session) {
      this.session = session;
    }

    @Override
    public SQLContext sqlContext() {
      return session.sqlContext();
    }

    @Override
    public StructType schema() {
      return StructType.fromDDL("id long");
    }

    @Override
    public long sizeInBytes() {
      if (Stream.of(new Throwable().getStackTrace())
          .anyMatch(frame -> frame.getClassName().equals(Planner.class.getName()))) {
        throw new NoSuchMethodError("sizeInBytes");
      }
      return 1;
    }

    @Override
    public RDD<Row> buildScan() {
      return JavaSparkContext.fromSparkContext(session.sparkContext())
          .parallelize(List.of(RowFactory.create(2L)), 1)
          .rdd();
    }
  }

  /** Scattered keys, as PySpark's {@code createDataFrame} gives them. */
  private static Dataset<Row> ofUnknownSize(int count) {
    List<Long> ids = IntStream.range(0, count).mapToObj(i -> i * 7919L % 50_000).toList();
    return SPARK.createDataFrame(
        JavaSparkContext.fromSparkContext(SPARK.sparkContext())
            .parallelize(new ArrayList<>(ids), 5)
            .map(id -> RowFactory.create(id)),
        StructType.fromDDL("id long"));
  }

  private static long bytesToJoin(Dataset<Row> keys, Dataset<Row> stored, long rows)
      throws Exception {
    Dataset<Row> right = keys.join(stored, "id").selectExpr("count_if(v = sha2(string(id), 256))");
    assertThat(lookups(right)).isOne();
    return Sparks.tasksOf(() -> assertThat(rows(right)).containsExactly("(" + rows + ")")).stream()
        .mapToLong(task -> task.inputMetrics().bytesRead())
        .sum();
  }

  /** The rows of a query, which must be the same without its lookup joins. */
  private static List<String> compare(int lookups, String query) {
    Dataset<Row> lookedUp = sql(query);
    List<String> rows = rows(lookedUp);
    assertThat(lookups(lookedUp)).isEqualTo(lookups);
    SPARK.conf().set(SETTING, "never");
    Dataset<Row> joined = sql(query);
    assertThat(rows).isEqualTo(rows(joined));
    assertThat(lookups(joined)).isZero();
    return rows;
  }

  /** Once an adaptive plan has run, those that it ended with. */
  private static int lookups(Dataset<Row> query) {
    String plan = query.queryExecution().executedPlan().toString();
    int initial = plan.indexOf("\n+- == Initial Plan ==");
    return countMatches(initial < 0 ? plan : plan.substring(0, initial), "CisternLookupJoin");
  }
}
