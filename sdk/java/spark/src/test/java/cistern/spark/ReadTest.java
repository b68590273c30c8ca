package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.load;
import static cistern.spark.Sparks.rows;
import static cistern.spark.Sparks.sql;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Spark reads what the Go writer wrote. */
class ReadTest extends TableTest {
  private static final String TASK_BYTES = "spark.sql.files.maxPartitionBytes";

  /** Each key's row as {@link Sparks#rows} shows it. */
  private final Map<BigInteger, String> model = new TreeMap<>();

  private final Random random = new Random(1);

  @Test
  @Tag("smoke")
  void everyType() {
    goBuild(
        Texts.resource("all-types.jsonl"),
        """
        --key id --type i8=int8 --type i16=int16 --type i32=int32 --type day=date \
        --type at=timestamp --type clock=timestamp_ntz --type bytes=binary --type f32=float32 \
        --type f64=float64 --type narrow=decimal(9,2) --type wide=decimal(38,10) \
        --type list=list<int32> --type by_text=map<string,list<date>> \
        --type by_number=map<int64,decimal(2,1)>""");
    Dataset<Row> expected = sql(Texts.resource("all-types.sql"));
    assertThat(load(table).schema().catalogString()).isEqualTo(expected.schema().catalogString());
    assertThat(rows(load(table))).isEqualTo(rows(expected));
  }

  @Test
  void layersOfEveryKind() throws Exception {
    put(3000, false, "--key id --type id=uint64 --partitions 4 --block-size 512");
    put(500, false, "--append --no-compact --partitioner hash --partitions 3 --compression zstd");
    delete(400);
    put(500, true, "--append --no-compact --partitioner rdd-hash --partitions 2");
    delete(100);
    assertThat(info().get("layers")).hasSize(5);

    assertThat(rows(load(table))).isEqualTo(expected());
    List<TaskMetrics> tasks = tasksOfReading("16k");
    assertThat(tasks).hasSizeGreaterThan(2).allMatch(t -> shuffled(t) == 0);
    assertThat(load(table).count()).isEqualTo(model.size());
  }

  @Test
  void layersWithUnrelatedHashesAreReadOnceAndShuffled() throws Exception {
    put(3000, false, "--key id --type id=uint64 --partitioner hash --partitions 41");
    put(2500, true, "--append --no-compact --partitions 37");
    delete(500);
    put(300, true, "--append --no-compact --partitions 5");

    List<TaskMetrics> tasks = tasksOfReading("4k");
    assertThat(tasks).anyMatch(task -> shuffled(task) > 0);
    assertThat(tasks.stream().mapToLong(task -> task.inputMetrics().bytesRead()).sum())
        .isLessThan(2 * info().get("bytes").asLong());
    Sparks.with(TASK_BYTES, "4k", () -> assertThat(load(table).count()).isEqualTo(model.size()));
  }

  @Test
  void countingOneLayerReadsNoBlock() throws Exception {
    put(300, false, "--key id --type id=uint64 --partitions 3");
    assertThat(Sparks.tasksOf(() -> assertThat(load(table).count()).isEqualTo(300)))
        .allMatch(task -> task.inputMetrics().bytesRead() == 0);
    BigInteger first = model.keySet().iterator().next();
    assertThat(load(table).where("id > " + first).count()).isEqualTo(299);
  }

  @Test
  void aDataFrameStaysOnItsVersion() {
    goBuild("id\n1", "--key id");
    Dataset<Row> first = load(table);
    goBuild("id,added\n2,x", "--append");
    assertThat(rows(first)).containsExactly("(1)");
    assertThat(rows(load(table))).containsExactly("(1, null)", "(2, x)");
    assertThat(rows(SPARK.read().format("cistern").option("version", 1).load(table)))
        .containsExactly("(1)");
  }

  @Test
  void aSchemaChoosesAndOrdersColumns() {
    goBuild("id,a,b\n1,,x", "--key id --type a=int32");
    assertThat(rows(SPARK.read().format("cistern").schema("B STRING, a INT NOT NULL").load(table)))
        .containsExactly("(x, null)");
  }

  @Test
  void theSizeEstimateCountsRowsAsSparkHoldsThem() {
    Sparks.overwrite(SPARK.range(100_000), table, "key=id");
    assertThat(load(table).queryExecution().optimizedPlan().stats().sizeInBytes().longValue())
        .isEqualTo(800_000);
  }

  @Test
  void aRepeatedMapKeyFollowsSparksPolicy() {
    goBuild(
        "{\"id\":1,\"m\":[{\"key\":5,\"value\":1},{\"key\":5,\"value\":2}]}",
        "--key id --type m=map<int32,int32>");
    assertFails(() -> rows(load(table)), "\"m\" repeats the key 5");
    assertThat(rows(load(table).select("id"))).containsExactly("(1)");
    Sparks.with(
        "spark.sql.mapKeyDedupPolicy",
        "LAST_WIN",
        () -> assertThat(rows(load(table))).containsExactly("(1, ((5, 2)))"));
  }

  @Test
  void aDamagedFileFailsTheQuery() throws Exception {
    goBuild("id\n1", "--key id");
    Path file =
        Sparks.files(directory).stream().filter(f -> f.toString().endsWith(".cst")).findAny().get();
    byte[] bytes = Files.readAllBytes(file);
    bytes[4] ^= 1;
    Files.write(file, bytes);
    assertFails(() -> rows(load(table)), file.getFileName().toString());
  }

  private List<TaskMetrics> tasksOfReading(String taskBytes) throws Exception {
    return Sparks.tasksOf(
        () ->
            Sparks.with(
                TASK_BYTES, taskBytes, () -> assertThat(rows(load(table))).isEqualTo(expected())));
  }

  private static long shuffled(TaskMetrics task) {
    return task.shuffleWriteMetrics().recordsWritten();
  }

  private List<String> expected() {
    return model.values().stream().sorted().toList();
  }

  private void put(int count, boolean withExtra, String flags) {
    StringBuilder csv = new StringBuilder(withExtra ? "id,name,extra\n" : "id,name\n");
    for (BigInteger id : someKeys(count)) {
      String name = "n" + random.nextLong();
      Integer extra = withExtra ? random.nextInt(100) : null;
      csv.append(id + "," + name + (withExtra ? "," + extra : "") + "\n");
      model.put(id, "(%s, %s, %s)".formatted(id, name, extra));
    }
    goBuild(csv.toString(), flags);
  }

  private void delete(int count) {
    List<BigInteger> keys = someKeys(count);
    String lines = keys.stream().map(id -> "[" + id + "]\n").collect(joining());
    go.pipe(lines, "delete", table, "--prefixes", "-");
    keys.forEach(model::remove);
  }

  /** Distinct keys among 4,096 that span the range of uint64. */
  private List<BigInteger> someKeys(int count) {
    return random
        .ints(0, 4096)
        .distinct()
        .limit(count)
        .mapToObj(i -> BigInteger.valueOf(i).shiftLeft(52).add(BigInteger.valueOf(i * 7L)))
        .toList();
  }
}
