package cistern.spark;

import static cistern.spark.Sparks.SPARK;
import static cistern.spark.Sparks.values;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The sink, on a source of files. */
@Timeout(300)
class StreamTest extends TableTest {
  private static final AtomicInteger COMPUTED = new AtomicInteger();

  @TempDir private Path scratch;
  private Feed feed;

  @BeforeEach
  void makeFeed() throws IOException {
    feed = new Feed(scratch);
  }

  @AfterEach
  void stopQueries() throws Exception {
    for (StreamingQuery query : SPARK.streams().active()) {
      query.stop();
    }
  }

  @Test
  @Tag("smoke")
  void theLastRowOfAKeyWinsAndAReplayCommitsNothing() throws Exception {
    feed.add("1,a 2,a 1,b", "2,c 3,c");
    feed.drain(table, "key=id", "partitioner=hash");
    assertThat(goRows()).containsExactly("1,b", "2,c", "3,c");

    go.run("delete", table, "3");
    feed.forget("commits", 1);
    assertThat(feed.drain(table).lastProgress().batchId()).isOne();
    assertThat(goRows()).containsExactly("1,b", "2,c");
    assertThat(operations()).containsExactly("append", "append", "delete");
  }

  @Test
  void firstAndErrorLookBackAcrossBatches() throws Exception {
    feed.add("1,a 2,a 1,b", "2,c 3,c 3,d");
    feed.drain(table, "key=id", "onDuplicate=first");
    assertThat(goRows()).containsExactly("1,a", "2,a", "3,c");

    feed.add("4,e", "5,f 1,f");
    assertFails(() -> feed.drain(table, "onDuplicate=error"), "the key {id=1} is in the table");
    assertThat(goRows()).containsExactly("1,a", "2,a", "3,c", "4,e");
    feed.drain(table, "onDuplicate=first");
    assertThat(goRows()).containsExactly("1,a", "2,a", "3,c", "4,e", "5,f");
  }

  @Test
  void aStreamForOneMapStopsAtARebuildOnAnother() throws Exception {
    goBuild("id,name\n1,a\n", "--key id --meta map=old");
    feed.add("2,b");
    feed.drain(table, "expect.map=old");
    goBuild("id,name\n11,a\n12,b\n", "--key id --meta map=new");

    feed.add("3,c");
    assertRefused(() -> feed.drain(table, "expect.map=old"), "to be \"old\"", "has \"new\"");
    feed.drain(table, "expect.map=new");
    assertThat(goRows()).containsExactly("3,c", "11,a", "12,b");
  }

  @Test
  void aReplayStillSavesAnOperatorsState() throws Exception {
    DataStreamWriter<Row> counts =
        feed.writer(feed.rows().groupBy("id").count(), "key=id").outputMode("update");
    feed.add("1,a", "1,b 2,b");
    Feed.drain(counts, table);
    feed.forget("commits", 1);
    for (Path file : Sparks.files(feed.checkpoint.resolve("state"))) {
      if (file.getFileName().toString().contains("2.delta")) {
        Files.delete(file);
      }
    }
    feed.add("1,c");
    Feed.drain(counts, table);
    assertThat(goRows()).containsExactly("1,3", "2,1");
    assertThat(operations()).hasSize(3);
  }

  @Test
  void aCheckpointAndATableThatDisagreeAreRefused() throws Exception {
    Path copy = scratch.resolve("copy");
    feed.add("1,a");
    feed.drain(table, "key=id");
    FileUtils.copyDirectory(feed.checkpoint.toFile(), copy.toFile());
    feed.add("2,a");
    feed.drain(table);

    // The copy's batch 1 has a row that the table's had not.
    FileUtils.deleteDirectory(feed.checkpoint.toFile());
    Files.move(copy, feed.checkpoint);
    Files.writeString(scratch.resolve("input/2.csv"), "2,a\n3,a\n");
    assertRefused(() -> feed.drain(table), "up to batch 1", "older copy", "streamId");
    assertRefused(() -> feed.drain(table), "up to batch 1");
    assertFails(() -> feed.drain(table + "2", "key=id"), "batches from 0 on");
    feed.drain(table, "streamId=again");
    assertThat(goRows()).containsExactly("1,a", "2,a", "3,a");

    FileUtils.deleteDirectory(feed.checkpoint.toFile());
    assertRefused(() -> feed.drain(table, "streamId=again"), "up to batch 1");
    FileUtils.deleteDirectory(feed.checkpoint.toFile());
    Files.writeString(scratch.resolve("input/1.csv"), "4,a\n");
    feed.drain(table);
    assertThat(goRows()).containsExactly("1,a", "2,a", "3,a", "4,a");
  }

  @Test
  void aTablePutBackWhileItsStreamIsStoppedIsRefused() throws Exception {
    Path backup = scratch.resolve("backup");
    feed.add("1,a");
    feed.drain(table, "key=id");
    FileUtils.copyDirectory(directory.toFile(), backup.toFile());
    feed.add("2,a");
    feed.drain(table);

    FileUtils.deleteDirectory(directory.toFile());
    Files.move(backup, directory);
    feed.add("3,a");
    assertRefused(() -> feed.drain(table), "batch 2 is refused", "batches from 1 on");
  }

  @Test
  void eachRowIsComputedOnceAndAnEmptyBatchIsCommittedToo() throws Exception {
    UDF1<Long, Boolean> counted = id -> COMPUTED.incrementAndGet() > 0 && id > 0;
    Dataset<Row> rows =
        feed.rows().where(functions.udf(counted, DataTypes.BooleanType).apply(functions.col("id")));
    feed.add("0,a", "0,b", "3,c 2,c 1,c");
    StreamingQuery query = Feed.drain(feed.writer(rows, "key=id", "partitions=2"), table);
    assertThat(COMPUTED).hasValue(5);
    assertThat(query.lastProgress().numInputRows()).isEqualTo(3);
    assertThat(goRows()).containsExactly("1,c", "2,c", "3,c");
    assertThat(operations()).containsExactly("append", "append", "append", "compact");
    assertThat(SPARK.sparkContext().getPersistentRDDs().size()).isZero();
  }

  @Test
  void itWaitsOutAHoldAndGoesOnOverARollbackAndARebuild() throws Exception {
    feed.add("1,a", "2,bad");
    StreamingQuery query = feed.writer(feed.rows(), "key=id").start(table);
    query.processAllAvailable();
    go.run("rollback", table, "--hold");
    feed.add("3,a");
    awaitWaiting();
    query.stop();
    assertThat(query.exception().isEmpty()).isTrue();

    query = feed.writer(feed.rows()).start(table);
    awaitWaiting();
    assertThat(goRows()).containsExactly("1,a");
    go.run("release", table);
    query.processAllAvailable();
    assertThat(goRows()).containsExactly("1,a", "3,a");

    goBuild("id,name\n8,b\n9,b", "--key id");
    feed.add("4,a");
    query.processAllAvailable();
    assertThat(goRows()).containsExactly("4,a", "8,b", "9,b");

    FileUtils.deleteDirectory(directory.toFile());
    feed.add("5,a");
    assertFails(query::processAllAvailable, "batches from 0 on");
  }

  @Test
  void aStreamOfDeletesGoesToATableInTheCatalog() throws Exception {
    Sparks.overwrite(values("id, name", "(1L, 'a'), (2L, 'b')"), table, "key=id");
    Sparks.sql("CREATE TABLE streamed USING cistern LOCATION '" + table + "'");
    feed.add("1,x 1,y 7,z");
    feed.writer(feed.rows(), "delete=true", "onDuplicate=error")
        .toTable("streamed")
        .processAllAvailable();
    Sparks.sql("DROP TABLE streamed");
    assertThat(goRows()).containsExactly("2,b");
  }

  @Test
  void whatCannotBeHonouredIsRefusedAtTheStart() {
    Dataset<Row> rows = feed.rows();
    Dataset<Row> counts = rows.groupBy("id").count();
    assertRefused(() -> feed.writer(counts).outputMode("complete").start(table), "use update");
    assertRefused(
        () -> feed.writer(counts, "onDuplicate=first").outputMode("update").start(table),
        "must be last");
    assertRefused(() -> feed.writer(rows, "publish=false").start(table), "never staged");
    assertRefused(() -> feed.writer(rows, "force=true").start(table), "force");
    assertRefused(() -> feed.writer(rows, "streamId= ").start(table), "streamId");
    assertRefused(() -> feed.writer(rows, "keys=id").start(table), "no option");
    assertRefused(
        () -> feed.writer(rows, "asyncProgressTrackingEnabled=true").start(table), "no option");
    assertRefused(() -> feed.writer(rows).partitionBy("id").start(table), "partitionBy");
    assertRefused(() -> feed.writer(rows).start(), "path");
    assertRefused(() -> Sparks.append(SPARK.range(1), table, "streamId=s"), "no option");
  }

  /** Until a query's thread sleeps in the sink's wait for a release. */
  private static void awaitWaiting() throws Exception {
    Sparks.await(
        "the stream waits",
        () ->
            Thread.getAllStackTraces().values().stream()
                .anyMatch(
                    stack ->
                        stack.length > 2
                            && stack[1].getMethodName().equals("parkNanos")
                            && stack[2].getClassName().equals(StreamSink.class.getName())));
  }
}
