package cistern;

import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Row;
import cistern.read.Snapshot;
import cistern.write.WriteOptions;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How a row finds its columns, and what it refuses. */
class RowTest {
  @TempDir Path directory;

  @Test
  void aWideRowHasIntegersOfEveryWidthUnderTheirNames() {
    List<Column> columns = new ArrayList<>(List.of(Column.of("id", Kind.INT64)));
    for (int bits = 0; bits <= Long.SIZE; bits++) {
      // "Aa" and "BB" have the same hash.
      columns.add(Column.of((bits % 2 == 0 ? "Aa" : "BB") + bits / 2, Kind.INT64));
    }
    Schema schema = new Schema(columns, List.of("id"), 1);
    Random random = new Random(1);
    List<Cells> rows = new ArrayList<>();
    for (int id = 0; id < 300; id++) {
      Cells row = new Cells(columns.size());
      row.setInteger(0, id);
      row.setInteger(1, 7L * id);
      for (int bits = 1; bits <= Long.SIZE; bits++) {
        row.setInteger(bits + 1, random.nextLong() >> (Long.SIZE - bits));
      }
      if (id > 200) {
        row.setNull(1 + id % Long.SIZE);
      }
      rows.add(row);
    }
    Store store = Store.directory(directory);
    write(store, schema, WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 1)), rows);

    List<String> names = new ArrayList<>(columns.stream().map(Column::name).toList());
    Collections.shuffle(names, random);
    try (Snapshot snapshot = Snapshot.open(store).select(names)) {
      for (Cells written : rows) {
        Row row = snapshot.get(Key.of(written.integer(0))).orElseThrow();
        for (int i = 0; i < columns.size(); i++) {
          assertThat(row.get(columns.get(i).name()))
              .isEqualTo(written.isNull(i) ? null : written.integer(i));
        }
      }
    }
  }

  @Test
  void aGetterRefusesAnotherTypeEvenWhereItIsNull() {
    Schema schema =
        new Schema(
            List.of(Column.of("id", Kind.INT64), Column.of("n", Kind.INT32)), List.of("id"), 1);
    Store store = Store.directory(directory);
    write(store, schema, REBUILD, List.of(cells(schema, 1, null)));
    try (Snapshot snapshot = Snapshot.open(store)) {
      Row row = snapshot.get(Key.of(1)).orElseThrow();
      List<Function<String, Object>> getters =
          List.of(
              row::getBoolean,
              row::getString,
              row::getDecimal,
              row::getDate,
              row::getInstant,
              row::getLocalDateTime);
      getters.forEach(get -> assertFails(INVALID, "cannot be read as", () -> get.apply("n")));
    }
  }
}
