package cistern;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.STORE;
import static cistern.Tables.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import cistern.cell.Cells;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Tries random rebuilds and old batches on a table, and says from its rows how each must end. */
final class GuardModel {
  /** A column of a rebuild, and how its value comes from one of the table's rows. */
  private record Source(Column column, Function<Map<String, Object>, @Nullable Object> value) {}

  private final Random random;
  private final Store store;
  private final TreeSet<Long> batches = new TreeSet<>();

  GuardModel(Random random, Path directory) {
    this.random = random;
    // A rebuild that passes the guards gets as far as the swap, and the table stays as it is.
    store =
        new WatchedStore(directory) {
          @Override
          void before(String operation, String name) throws IOException {
            if (operation.equals("swap")) {
              throw new UnchangedException("passed the guards", new IOException());
            }
          }
        };
  }

  /** Makes a write that is about to be committed the stream's next batch, perhaps after a gap. */
  WriteOptions asNextBatch(WriteOptions options) {
    batches.add(random.nextInt(3) + (batches.isEmpty() ? 0 : batches.last() + 1));
    return options.stream("s", batches.last());
  }

  /** The rows are in key order. */
  void check(Schema table, List<Map<String, Object>> rows) {
    for (int i = 0; i < 3; i++) {
      checkRebuild(table, rows);
    }
    long last = batches.isEmpty() ? -1 : batches.last();
    for (long batch = 0; batch <= last + 1; batch++) {
      WriteOptions again = Tables.APPEND.stream("s", batch);
      if (batch > last || batches.contains(batch)) {
        assertThat(Write.begin(store, table, again).isReplay()).isEqualTo(batch <= last);
      } else {
        String passed = "went on to batch " + batches.higher(batch) + " ";
        assertFails(CONFLICT, passed, () -> Write.begin(store, table, again));
      }
    }
  }

  private void checkRebuild(Schema table, List<Map<String, Object>> rows) {
    List<Integer> sizes = List.of(0, rows.size() / 2, (rows.size() + 1) / 2, rows.size());
    List<Map<String, Object>> kept = rows.subList(0, sizes.get(random.nextInt(sizes.size())));
    List<String> expected = new ArrayList<>();
    List<Source> sources = new ArrayList<>();
    List<String> key = table.key();
    if (kept.size() <= 1 && key.size() > 1 && random.nextBoolean()) {
      key = key.subList(1, key.size());
      expected.add(
          "it changes the key from %s to %s"
              .formatted(spell(table, table.key()), spell(table, key)));
    }
    for (Column column : table.columns()) {
      String name = column.name();
      int change = table.key().contains(name) ? -1 : random.nextInt(12);
      if (change == 0) {
        expected.add("it drops column \"" + name + "\"");
        continue;
      }
      Source source = changed(column, change);
      sources.add(source);
      if (source.column.kind() != column.kind()) {
        expected.add(
            "it changes column \"%s\" from %s to %s"
                .formatted(name, column.typeName(), source.column.typeName()));
      }
      boolean blank = !kept.isEmpty() && kept.stream().map(source.value).allMatch(v -> v == null);
      if (blank && rows.stream().anyMatch(row -> row.get(name) != null)) {
        expected.add(
            "it leaves column \"" + name + "\" null in every row, and the table has values in it");
      }
    }
    List<String> faults = tryRebuild(sources, key, kept);
    if (2 * kept.size() < rows.size()) {
      String loss = faults.stream().filter(f -> f.startsWith("it would")).findFirst().orElse("");
      checkLoss(loss, kept.size(), rows.size());
      expected.add(loss);
    }
    assertThat(faults).containsExactlyInAnyOrderElementsOf(expected);
  }

  private static Source changed(Column column, int change) {
    String name = column.name();
    return switch (change) {
      case 1 ->
          new Source(
              Column.of(name, column.kind() == Kind.INT8 ? Kind.INT16 : Kind.INT8), row -> 1);
      case 2, 3, 4 ->
          new Source(
              new Column(
                  name, column.kind(), true, column.precision(), column.scale(), column.fields()),
              row -> null);
      default -> new Source(column, row -> row.get(name));
    };
  }

  private List<String> tryRebuild(
      List<Source> sources, List<String> key, List<Map<String, Object>> rows) {
    Schema schema = new Schema(sources.stream().map(Source::column).toList(), key, 1);
    List<Cells> cells =
        rows.stream()
            .map(
                row ->
                    Tables.cells(schema, sources.stream().map(s -> s.value.apply(row)).toArray()))
            .toList();
    CisternException end =
        catchThrowableOfType(
            CisternException.class, () -> Tables.write(store, schema, Tables.REBUILD, cells));
    if (end.reason() == STORE) {
      assertThat(end).hasMessageContaining("passed the guards");
      return List.of();
    }
    assertThat(end.reason()).as("%s", end).isEqualTo(CONFLICT);
    return Tables.faultsIn(end);
  }

  private static void checkLoss(String fault, long left, long had) {
    assertThat(fault).matches("it would leave " + left + " rows of (" + had + "|at least \\d+)");
    long figure = Long.parseLong(fault.substring(fault.lastIndexOf(' ') + 1));
    assertThat(figure).isBetween(2 * left + 1, had);
  }

  private static String spell(Schema table, List<String> key) {
    List<String> columns =
        key.stream().map(name -> name + " " + table.column(name).orElseThrow().typeName()).toList();
    return "(" + String.join(", ", columns) + ")";
  }
}
