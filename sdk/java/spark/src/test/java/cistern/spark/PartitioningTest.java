package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The Go writer, the adapter and Spark itself put each key in the same partition. */
class PartitioningTest extends TableTest {
  private final Map<String, List<Object>> keysByJson = new LinkedHashMap<>();
  private List<Keys> types;
  private int partitions;

  static Stream<List<Keys>> keys() {
    return Stream.concat(
        Stream.of(Keys.values()).map(List::of),
        Stream.of(List.of(Keys.STRING, Keys.INT8), List.of(Keys.values())));
  }

  @ParameterizedTest
  @MethodSource("keys")
  void hash(List<Keys> keyTypes) {
    Dataset<Row> data = draw(keyTypes);
    // The format hashes a uint64 as the int64 with its bits.
    String signed =
        "CAST(IF(%1$s > 9223372036854775807, %1$s - 18446744073709551616, %1$s) AS LONG)";
    Column[] columns =
        positions()
            .map(i -> expr(types.get(i) == Keys.UINT64 ? signed.formatted("k" + i) : "k" + i))
            .toArray(Column[]::new);
    List<Integer> live =
        data
            .repartition(partitions, columns)
            .selectExpr("n", "spark_partition_id()")
            .collectAsList()
            .stream()
            .sorted((a, b) -> a.getInt(0) - b.getInt(0))
            .map(row -> row.getInt(1))
            .toList();
    assertWritersChoose(live, data, "hash");
  }

  @ParameterizedTest
  @EnumSource(names = {"BOOL", "INT16", "UINT64", "TIMESTAMP", "STRING"})
  void rddHash(Keys type) {
    Dataset<Row> data = draw(List.of(type));
    HashPartitioner partitioner = new HashPartitioner(partitions);
    List<Integer> live =
        keysByJson.values().stream()
            .map(key -> partitioner.getPartition(boxed(key.get(0))))
            .toList();
    assertWritersChoose(live, data, "rdd-hash");
  }

  private static Object boxed(Object value) {
    if (value instanceof BigDecimal unsigned) {
      return unsigned.longValue();
    }
    return value instanceof Instant time ? DateTimeUtils.instantToMicros(time) : value;
  }

  private Dataset<Row> draw(List<Keys> keyTypes) {
    types = keyTypes;
    Random random = new Random(types.toString().hashCode());
    partitions = random.nextInt(3, 12);
    for (int i = 0; i < 300; i++) {
      List<Object> key = types.stream().map(type -> type.next(random)).toList();
      keysByJson.put(key.stream().map(Keys::json).collect(joining(",", "[", "]")), key);
    }
    List<Row> rows = new ArrayList<>();
    for (List<Object> key : keysByJson.values()) {
      rows.add(RowFactory.create(Stream.concat(Stream.of(rows.size()), key.stream()).toArray()));
    }
    StructType schema = new StructType().add("n", "int");
    for (int i = 0; i < types.size(); i++) {
      schema = schema.add(types.get(i).field("k" + i));
    }
    return SPARK.createDataFrame(rows, schema);
  }

  private void assertWritersChoose(List<Integer> live, Dataset<Row> data, String partitioner) {
    String key = positions().map(i -> "k" + i).collect(joining(","));
    goBuild(
        keysByJson.values().stream()
            .map(
                values ->
                    positions()
                        .map(i -> "\"k" + i + "\":" + Keys.json(values.get(i)))
                        .collect(joining(",", "{", "}\n")))
            .collect(joining()),
        "--key %s --partition-key %<s --partitioner %s --partitions %d"
                .formatted(key, partitioner, partitions)
            + positions()
                .map(i -> " --type k" + i + "=" + types.get(i).cisternType())
                .collect(joining()));
    assertThat(partitionsInTable()).as("the Go writer's").isEqualTo(live);

    table += "-spark";
    Sparks.overwrite(
        data,
        table,
        "key=" + key,
        "partitionKey=" + key,
        "partitioner=" + partitioner,
        "partitions=" + partitions);
    assertThat(partitionsInTable()).as("the adapter's").isEqualTo(live);
  }

  /** The partition of the file in which the Go reader finds each key. */
  private List<Integer> partitionsInTable() {
    go.run("verify", table);
    String keys = String.join("\n", keysByJson.keySet());
    return Texts.jsonLines(go.pipe(keys, "explain", table, "--keys", "-", "--json")).stream()
        .map(line -> line.get("found").asBoolean() ? line.get("partition").asInt() : -1)
        .toList();
  }

  private Stream<Integer> positions() {
    return IntStream.range(0, types.size()).boxed();
  }
}
