package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.Tables.APPEND;
import static cistern.Tables.DELETE;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.RangeIndex;
import cistern.write.Compaction;
import cistern.write.Duplicates;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.WriteOptions;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a range index says of its columns' nulls. */
class ValueCountsTest {
  /** The key comes last here, and first in a block. */
  private static final Schema SCHEMA =
      new Schema(
          List.of(Column.of("name", Kind.STRING), Column.of("id", Kind.INT64)), List.of("id"), 1);

  private Store store;

  @BeforeEach
  void open(@TempDir Path directory) {
    store = Store.directory(directory);
  }

  @Test
  void everyKindOfWriteCountsItsLiveRows() {
    assertThat(write(REBUILD, everyThirdNamed(0, 3000)).valueCounts())
        .containsExactly(1000L, 3000L);
    assertThat(write(APPEND, everyThirdNamed(2997, 3006)).valueCounts()).containsExactly(3L, 9L);
    assertThat(write(DELETE, everyThirdNamed(0, 30)).valueCounts()).containsExactly(0L, 0L);
    assertThat(compact(Policy.NEWEST).valueCounts()).as("with dead keys").containsExactly(3L, 9L);
    assertThat(compact(Policy.FULL).valueCounts()).containsExactly(992L, 2976L);
  }

  @Test
  void aDuplicateThatIsDroppedDoesNotCount() {
    List<Cells> twice = List.of(Tables.cells(SCHEMA, "a", 1), Tables.cells(SCHEMA, null, 1));
    assertThat(write(APPEND.onDuplicate(Duplicates.FIRST), twice).valueCounts())
        .containsExactly(1L, 1L);
    assertThat(write(APPEND.onDuplicate(Duplicates.LAST), twice).valueCounts())
        .containsExactly(0L, 1L);
  }

  @Test
  void countsThatCannotBeRightAreDamage() {
    RangeIndex rows = write(REBUILD, everyThirdNamed(0, 3));
    assertThat(recounted(rows).valueCounts()).isEmpty();
    assertFails(CORRUPT, "1 value counts for 2 columns", () -> recounted(rows, 1L));
    assertFails(CORRUPT, "is 4, and must be from 0 to 3", () -> recounted(rows, 4L, 3L));
    assertFails(CORRUPT, "is -1", () -> recounted(rows, -1L, 3L));
    RangeIndex dead = write(DELETE, everyThirdNamed(0, 3));
    assertFails(CORRUPT, "is 3, and must be from 0 to 0", () -> recounted(dead, 0L, 3L));
  }

  private static List<Cells> everyThirdNamed(long from, long to) {
    return LongStream.range(from, to)
        .mapToObj(id -> Tables.cells(SCHEMA, id % 3 == 0 ? "name" + id : null, id))
        .toList();
  }

  private RangeIndex write(WriteOptions options, List<Cells> rows) {
    return new Catalog(store).write(Tables.write(store, SCHEMA, options, rows).writeId());
  }

  private RangeIndex compact(Policy policy) {
    Commit merged = Compaction.run(store, policy, Workers.here(store)).orElseThrow();
    return new Catalog(store).write(merged.writeId());
  }

  private static RangeIndex recounted(RangeIndex index, Long... counts) {
    return RangeIndex.decode(
        new RangeIndex(
                index.writerFeatures(),
                index.tableId(),
                index.write(),
                index.schema(),
                index.layout(),
                index.bounds(),
                index.files(),
                index.unpublishable(),
                List.of(counts),
                index.expected(),
                index.overlay(),
                index.rootCopies())
            .encode());
  }
}
