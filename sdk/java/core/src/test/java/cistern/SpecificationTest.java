package cistern;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.read.Query;
import cistern.read.Snapshot;
import cistern.write.WriteOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The table and the layer that SPEC.md spells out. */
class SpecificationTest {
  private static final Pattern OBJECT = Pattern.compile("(?s)```(json|hexdump) (\\S+)\n(.*?)```");

  @TempDir private Path specified;

  private void copyOutOfThePage(String section) throws IOException {
    String text = Files.readString(Path.of("../../../SPEC.md")).split("\n### " + section + " ")[1];
    Matcher object = OBJECT.matcher(text.split("\n##")[0]);
    while (object.find()) {
      Path path = specified.resolve(object.group(2));
      Files.createDirectories(path.getParent());
      Files.write(
          path,
          object.group(1).equals("json")
              ? object.group(3).getBytes(UTF_8)
              : HexFormat.of().parseHex(object.group(3).replaceAll("(?m)^\\w{4}|#.*|\\s", "")));
    }
  }

  @Test
  void theTableReads() throws IOException {
    copyOutOfThePage("13.1");
    assertThat(Tables.rows(Snapshot.open(Store.directory(specified)).scan(Query.all())))
        .map(Object::toString)
        .containsExactly(
            "{id=10, name=Elm St, lanes=2}",
            "{id=20, name=Elm Ave, lanes=null}",
            "{id=40, name=Oak, lanes=4}");
  }

  @Test
  void theLayerReads() throws IOException {
    copyOutOfThePage("13.2");
    String writeId = Tables.files(specified, ".cst").get(0).getParent().toFile().getName();
    assertThat(Tables.rows(Snapshot.open(Store.directory(specified), writeId).scan(Query.all())))
        .map(Object::toString)
        .containsExactly(
            "{road=Route 1, km=10, lanes=2}",
            "{road=Route 1, km=30, lanes=4}",
            "{road=Route 66, km=10, lanes=3}");
  }

  @Test
  void theWriterMakesTheTablesDataFile(@TempDir Path written) throws IOException {
    copyOutOfThePage("13.1");
    Schema schema = Snapshot.open(Store.directory(specified)).schema();
    Tables.write(
        Store.directory(written),
        schema,
        WriteOptions.rebuild(Layout.of(Partitioner.RANGE, 1)),
        List.of(
            Tables.cells(schema, 10, "Elm St", 2),
            Tables.cells(schema, 20, "Elm Ave", null),
            Tables.cells(schema, 40, "Oak", 4)));
    assertThat(Tables.files(written, ".cst").get(0))
        .hasSameBinaryContentAs(Tables.files(specified, ".cst").get(0));
  }
}
