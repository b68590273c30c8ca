package cistern.testing;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.Column;
import cistern.Commit;
import cistern.Kind;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Snapshot;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A table of ids and their squares. */
public final class Ids {
  public static final WriteOptions APPEND = WriteOptions.append(Layout.of(Partitioner.RANGE, 1));
  public static final Schema SCHEMA =
      new Schema(
          List.of(Column.of("id", Kind.INT64), Column.of("square", Kind.INT64)), List.of("id"), 1);

  private Ids() {}

  public static Commit append(Store store, List<Long> ids) {
    Write write = Write.begin(store, SCHEMA, APPEND);
    return write.finish(parts(write, store, ids)).orElseThrow();
  }

  public static List<Part> parts(Write write, Store store, List<Long> ids) {
    try (PartitionWriter writer = write.plan().open(store, 0)) {
      Cells row = new Cells(2);
      for (long id : ids) {
        row.setInteger(0, id);
        row.setInteger(1, id * id);
        writer.add(row);
      }
      return List.of(writer.finish());
    }
  }

  public static List<Long> scan(Snapshot snapshot) {
    List<Long> ids = new ArrayList<>();
    try (snapshot;
        Scan scan = snapshot.scan(Query.all())) {
      for (Row row : scan) {
        long id = row.getLong("id");
        assertThat(row.getLong("square")).isEqualTo(id * id);
        ids.add(id);
      }
    }
    return ids;
  }

  public static String csv(List<Long> ids) {
    return ids.stream()
        .map(id -> id + "," + id * id + "\n")
        .collect(Collectors.joining("", "id,square\n", ""));
  }
}
