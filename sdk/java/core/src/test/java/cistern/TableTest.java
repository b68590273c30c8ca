package cistern;

import static cistern.Tables.APPEND;
import static cistern.Tables.REBUILD;
import static cistern.Tables.names;
import static cistern.Tables.write;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Table;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How a table follows its versions. */
class TableTest {
  @TempDir Path directory;

  @Test
  void movesToANewVersion() {
    Store store = new WatchedStore(directory);
    write(store, REBUILD, names("a", 0, 1000));
    try (Table table = Table.open(store)) {
      assertThat(table.get(Key.of(5)).orElseThrow().getString("name")).isEqualTo("a5");
      write(store, APPEND, names("b", 5, 6));
      table.refresh();
      assertThat(table.getAsync(Key.of(5)).join().orElseThrow().getString("name")).isEqualTo("b5");
    }
  }
}
