package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.rows;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.executor.InputMetrics;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A filter on the key reads less, and gives what it would give on the rows themselves. */
class PushdownTest extends TableTest {
  private static final int FILTERS = Integer.getInteger("cistern.filters", 40);

  private final List<List<String>> literals = new ArrayList<>();
  private List<Keys> types;
  private Random random;

  @ParameterizedTest
  @CsvSource({
    "INT32 STRING TIMESTAMP, range, 1",
    "STRING DATE BOOL, hash, 2",
    "UINT64 BINARY INT8, rdd-hash, 1",
    "TIMESTAMP_NTZ INT64 INT16, range, 3"
  })
  void randomFilters(String keyTypes, String partitioner, int partitionKey) {
    types = Stream.of(keyTypes.split(" ")).map(Keys::valueOf).toList();
    random = new Random(keyTypes.hashCode());
    types.forEach(type -> literals.add(someLiterals(type)));
    Dataset<Row> source = someRows();
    Sparks.overwrite(
        source,
        table,
        "key=k0,k1,k2",
        "partitionKey=" + "k0,k1,k2".substring(0, 3 * partitionKey - 1),
        "partitioner=" + partitioner,
        "partitions=3",
        "blockSize=256");
    Sparks.append(source.where("n % 5 = 0"), table, "partitioner=range");
    load(table).createOrReplaceTempView("stored");

    // One query for all the filters, with no code to compile, keeps this quick.
    List<String> filters = Stream.generate(() -> filter(3)).limit(FILTERS).toList();
    String pushedDown =
        IntStream.range(0, FILTERS)
            .mapToObj(i -> "SELECT %d, n FROM stored WHERE %s".formatted(i, filters.get(i)))
            .collect(joining(" UNION ALL "));
    Dataset<Row> tested =
        source
            .selectExpr("posexplode(array(%s))".formatted(String.join(", ", filters)), "n")
            .where("col")
            .drop("col");
    Sparks.with(
        "spark.sql.codegen.factoryMode",
        "NO_CODEGEN",
        () -> {
          List<String> expected = matches(tested, filters);
          assertThat(expected).hasSizeGreaterThan(FILTERS);
          assertThat(matches(Sparks.sql(pushedDown).coalesce(2), filters)).isEqualTo(expected);
        });
  }

  @Test
  @Tag("smoke")
  void readsLess() throws Exception {
    Sparks.overwrite(
        SPARK
            .range(50_000)
            .selectExpr(
                "format_string('%03d', id div 100) town", "id % 100 road", "md5(string(id)) v"),
        table,
        "key=town,road",
        "partitions=2",
        "blockSize=2k");
    Dataset<Row> roads = load(table);
    long everything = info().get("bytes").asLong();
    for (String test :
        List.of(
            "1 town = '007' AND road = 3",
            "300 town IN ('001', '300', '499', '001', 'none')",
            "1000 town LIKE '01%'",
            "150 town > '498' OR town = '000' AND road < 50",
            "400 town IN (%s) AND road BETWEEN 10 AND 29".formatted(towns(20)),
            "20 town < '010' AND road BETWEEN 5 AND 6",
            "2 (town, road) IN (('001', 2L), ('300', 99L), ('300', 100L), ('none', 1L))",
            "1 (road, town) = (5L AS road, '250' AS town)",
            "2000 struct(town, road) IN (%s)".formatted(pairs(2000, "('%03d', %dL)", ", ")),
            "300 " + pairs(300, "town = '%03d' AND road = %d", " OR "),
            "0 town = '007' AND road > 99")) {
      String[] parts = test.split(" ", 2);
      long count = Long.parseLong(parts[0]);
      List<InputMetrics> reads =
          Sparks.tasksOf(() -> assertThat(rows(roads.where(parts[1]))).hasSize((int) count))
              .stream()
              .map(TaskMetrics::inputMetrics)
              .toList();
      assertThat(reads.stream().mapToLong(InputMetrics::recordsRead).sum())
          .as(test)
          .isEqualTo(count);
      assertThat(reads.stream().mapToLong(InputMetrics::bytesRead).sum())
          .as(test)
          .isBetween(Math.min(count, 1), everything / 5);
    }
  }

  @Test
  void longListsAndLongLiterals() {
    Dataset<Row> source = SPARK.range(3000).selectExpr("id % 500 a", "string(id) b");
    Sparks.overwrite(source, table, "key=a,b");
    String numbers = IntStream.range(0, 400).mapToObj(i -> "" + 3 * i).collect(joining(","));
    String huge = "'2" + "0".repeat(5000) + "'";
    List<String> filters =
        List.of(
            "a IN (%s) AND b IN (%s)".formatted(numbers, numbers.replaceAll("\\d+", "'$0'")),
            "a = 2 AND b = " + huge,
            "a = 2 AND b < " + huge,
            "b >= " + huge);
    for (String filter : filters) {
      assertThat(rows(load(table).where(filter))).isEqualTo(rows(source.where(filter)));
    }
  }

  /** Every other road of the first towns. */
  private static String pairs(int count, String format, String between) {
    return IntStream.range(0, count)
        .mapToObj(i -> format.formatted(i / 50, i % 50 * 2))
        .collect(joining(between));
  }

  @Test
  @Tag("smoke")
  void thePlanShowsWhatIsReadAndHow() {
    Sparks.overwrite(Sparks.values("a, b, v", "(1, 2, 'x'), (3, 4, 'y')"), table, "key=a,b");
    String filter = "(a, b) IN ((1L AS a, 2 AS b), (4294967299 AS a, 4 AS b)) AND v != ''";
    Dataset<Row> columnar = load(table).where(filter);
    assertThat(rows(columnar)).containsExactly("(1, 2, x)");
    assertThat(columnar.queryExecution().executedPlan().toString())
        .containsPattern("CisternScan .*table, version 1, key filters: \\[[^v]* IN [^v]*]");
    Sparks.with(
        "spark.cistern.columnar",
        "false",
        () -> {
          Dataset<Row> plain = load(table).where(filter);
          assertThat(rows(plain)).containsExactly("(1, 2, x)");
          assertThat(plain.queryExecution().toString()).doesNotContain("CisternScan");
        });
    assertThat(Scala.seq(SPARK.experimental(), "extraStrategies")).hasSize(1);
  }

  private static String towns(int count) {
    return IntStream.range(0, count).mapToObj("'%03d'"::formatted).collect(joining(","));
  }

  /** Spells out pairs of a filter's number and that of a row which it lets through. */
  private static List<String> matches(Dataset<Row> pairs, List<String> filters) {
    return pairs.collectAsList().stream()
        .map(row -> filters.get(row.getInt(0)) + ": " + row.get(1))
        .sorted()
        .toList();
  }

  private List<String> someLiterals(Keys type) {
    Stream<Object> awkward =
        switch (type) {
          case STRING, BINARY ->
              Stream.of("", "61", "6100", "61ff", "ff", "c3", "efbfbd")
                  .map(HexFormat.of()::parseHex);
          case DATE -> Stream.of("1582-10-04", "1582-10-10", "1582-10-15", "1000-03-01");
          case TIMESTAMP -> Stream.of("1582-10-10 12:00", "1582-10-15 12:00", "1883-11-18 12:00");
          case UINT64 -> Stream.of("0", "9223372036854775808", "18446744073709551615");
          case INT64 -> Stream.of(Long.MIN_VALUE, Long.MAX_VALUE);
          default -> Stream.of();
        };
    return Stream.concat(awkward, Stream.generate(() -> type.next(random)))
        .limit(10)
        .map(type::sql)
        .distinct()
        .toList();
  }

  /** About half of the combinations of the literals, each with a number. */
  private Dataset<Row> someRows() {
    Dataset<Row> rows = SPARK.range(1).selectExpr("0 n");
    for (int i = 0; i < types.size(); i++) {
      String array = String.join(",", literals.get(i));
      rows =
          rows.selectExpr("*", "posexplode(array(%s)) AS (at, k%d)".formatted(array, i))
              .withColumn("n", expr("10 * n + at"))
              .drop("at");
    }
    for (int i = 0; i < types.size(); i++) {
      rows = rows.withMetadata("k" + i, types.get(i).field("").metadata());
    }
    return rows.where("hash(n) % 2 = 0").localCheckpoint();
  }

  private String filter(int depth) {
    if (depth == 0 || random.nextInt(5) == 0) {
      return comparison();
    }
    return pick("(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "(%s OR %s)", "(%s AND NOT %s)")
        .formatted(filter(depth - 1), filter(depth - 1));
  }

  private String comparison() {
    int position = pick(0, 0, 0, 1, 1, 2);
    Keys type = types.get(position);
    String column = "k" + position;
    List<String> values = new ArrayList<>(literals.get(position));
    values.add(type.sql(type.next(random)));
    if (type == Keys.UINT64) {
      values.addAll(List.of(type.sql(-1), type.sql("18446744073709551616")));
    }
    Supplier<String> value = () -> values.get(random.nextInt(values.size()));
    String operator = pick(" = ", " = ", " <=> ", " < ", " <= ", " > ", " >= ", " != ");
    return switch (random.nextInt(8)) {
      case 0 -> value.get() + operator + column;
      case 1, 2 ->
          Stream.generate(value)
              .limit(pick(2, 3, 30))
              .collect(joining(",", column + " IN (", pick(")", ", NULL)")));
      case 3 ->
          type == Keys.STRING
              ? "startswith(%s, %s)".formatted(column, value.get())
              : type == Keys.BOOL ? column : "n % 3 = 0";
      default -> column + operator + value.get();
    };
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
