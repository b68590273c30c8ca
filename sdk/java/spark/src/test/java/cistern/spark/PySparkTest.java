package cistern.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cistern.testing.Bucket;
import cistern.testing.Cli;
import cistern.testing.MinIo;
import cistern.testing.Needs;
import cistern.testing.Proxy;
import com.fasterxml.jackson.databind.JsonNode;
import com.univocity.parsers.common.record.Record;
import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Real PySpark jobs write through S3A to MinIO, and the Go command line checks the tables. */
class PySparkTest {
  private final Bucket bucket = MinIo.newBucket();
  private final Cli go = bucket.cli();
  @TempDir private Path scratch;

  @Test
  void writesRoadsAndEveryTypeByHashAndByRange() throws Exception {
    Path csv = Needs.data("data/geo/chicago_osm_links.csv").toAbsolutePath();
    String query = Texts.resource("all-types.sql");
    String staged;
    try (PySpark job =
        new PySpark(
            scratch,
            bucket,
            Map.of("spark.master", "local[2]"),
            "write_tables.py",
            bucket.url("maps"),
            "" + csv,
            query,
            System.getProperty("cistern.root") + "/docs/spark.md")) {
      staged = job.finish().lines().filter(l -> l.matches("1-\\w{32}")).findFirst().orElseThrow();
    }

    assertThat(Cli.local().run("scan", scratch.resolve("roads").toString())).contains("Mill Race");

    List<Record> links = parse(csv);
    for (String partitioner : List.of("hash", "range")) {
      assertThat(verifyAndScan("maps/types-" + partitioner))
          .isEqualTo(Texts.jsonLines(Texts.resource("all-types.jsonl")));
      assertSameRows(verifyAndScan("maps/links-" + partitioner), links);
      JsonNode info = Texts.json(go.run("info", bucket.url("maps/links-" + partitioner), "--json"));
      assertThat(info.at("/layers/0/partitioner").asText()).isEqualTo(partitioner);
      assertThat(info.at("/layers/0/partitions").asInt()).isEqualTo(3);
    }
    go.run("publish", bucket.url("maps/links-hash"), staged);
    assertSameRows(verifyAndScan("maps/links-hash"), links.subList(10, links.size()));
  }

  @Test
  @Timeout(300)
  void aKilledDriverLeavesTheOldRowsOrTheNew() throws Exception {
    // Each table's write is held at one request. That of "swapped" alone reaches the server.
    Map<String, String> heldAt =
        Map.of(
            "data",
            ".*/1-\\w+\\.cst",
            "index",
            ".*/range.index",
            "manifest",
            ".*\\.manifest",
            "swap",
            ".*/current.json",
            "swapped",
            ".*/current.json");
    heldAt
        .keySet()
        .forEach(t -> go.pipe("id\n-1", "build", "-", "--to", bucket.url(t), "--key", "id"));
    Set<String> held = ConcurrentHashMap.newKeySet();
    CompletableFuture<Void> killed = new CompletableFuture<>();
    try (Proxy proxy = new Proxy(bucket)) {
      proxy.every(
          request -> request.method().equals("PUT"),
          request -> {
            String path = request.uri().getPath();
            String name = path.split("/")[2];
            if (!path.matches(heldAt.get(name))) {
              return request.forward();
            } else if (name.equals("swapped")) {
              request.forward();
            }
            held.add(name);
            killed.join();
            throw new IOException("the client is dead");
          });
      String[] tables = heldAt.keySet().stream().map(bucket::url).toArray(String[]::new);
      try (PySpark job =
          new PySpark(
              scratch,
              proxy.bucket(),
              Map.of("spark.master", "local[3]"),
              "overwrite_together.py",
              tables)) {
        job.await("every write is held", () -> held.size() == heldAt.size());
      } finally {
        killed.complete(null);
      }
    }

    for (String name : heldAt.keySet()) {
      assertThat(verifyAndScan(name).stream().map(row -> row.get("id").asInt()))
          .as(name)
          .isEqualTo(
              name.equals("swapped") ? IntStream.range(0, 100).boxed().toList() : List.of(-1));
    }
  }

  private List<JsonNode> verifyAndScan(String name) {
    go.run("verify", bucket.url(name));
    return Texts.jsonLines(go.run("scan", bucket.url(name), "--format", "jsonl"));
  }

  private static List<Record> parse(Path csv) {
    CsvParserSettings settings = new CsvParserSettings();
    settings.setHeaderExtractionEnabled(true);
    settings.setLineSeparatorDetectionEnabled(true);
    settings.setMaxCharsPerColumn(-1);
    settings.trimValues(false);
    return new CsvParser(settings).parseAllRecords(csv.toFile(), StandardCharsets.UTF_8);
  }

  /** The file is in the order of its key. */
  private static void assertSameRows(List<JsonNode> stored, List<Record> source) {
    assertThat(stored).hasSameSizeAs(source).hasSizeGreaterThan(17_000);
    for (int i = 0; i < source.size(); i++) {
      for (String column : source.get(i).getMetaData().headers()) {
        String text = source.get(i).getString(column);
        JsonNode value = stored.get(i).get(column);
        boolean same =
            text == null || value.isNull()
                ? text == null && value.isNull()
                : value.isNumber() || column.equals("length")
                    ? new BigDecimal(value.asText()).compareTo(new BigDecimal(text)) == 0
                    : value.asText().equals(text);
        assertTrue(same, () -> column + " is " + value + ", not " + text);
      }
    }
  }
}
