package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.Tables.REBUILD;
import static cistern.Tables.assertFails;
import static cistern.Tables.cells;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Row;
import cistern.read.Snapshot;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Lists of numbers, read as primitive arrays. */
class ArraysTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void numbersAreExactAndOnlyWiden(boolean nullable) {
    List<Float> values = List.of(0.1f, -0f, Float.NaN, Float.MIN_VALUE);
    Row floats = row(Kind.FLOAT32, nullable, values);
    assertThat(floats.getFloats("v"))
        .isEqualTo(new float[] {0.1f, -0f, Float.NaN, Float.MIN_VALUE});
    assertThat(floats.getDoubles("v")).containsExactly(0.1f, -0f, Float.NaN, Float.MIN_VALUE);
    assertThat(floats.get("v")).isEqualTo(values);
    assertFails(INVALID, "long[]", () -> floats.getLongs("v"));
    assertFails(INVALID, "long[]", () -> floats.getLongs("id"));

    Row doubles = row(Kind.FLOAT64, nullable, List.of(0.1, -Double.MAX_VALUE));
    assertThat(doubles.getDoubles("v")).containsExactly(0.1, -Double.MAX_VALUE);
    assertFails(INVALID, "float[]", () -> doubles.getFloats("v"));

    Row ints = row(Kind.INT32, nullable, List.of(0, -1, 64, Integer.MIN_VALUE));
    assertThat(ints.getInts("v")).containsExactly(0, -1, 64, Integer.MIN_VALUE);
    assertThat(ints.getLongs("v")).containsExactly(0, -1, 64, Integer.MIN_VALUE);

    Row longs = row(Kind.INT64, nullable, List.of(Long.MAX_VALUE, 0, Long.MIN_VALUE));
    assertThat(longs.getLongs("v")).containsExactly(Long.MAX_VALUE, 0, Long.MIN_VALUE);
    assertFails(INVALID, "int[]", () -> longs.getInts("v"));
    assertFails(INVALID, "long[]", () -> row(Kind.UINT64, nullable, List.of(1)).getLongs("v"));

    assertThat(row(Kind.INT8, nullable, List.of()).getInts("v")).isEmpty();
    assertThat(row(Kind.FLOAT32, nullable, null).getFloats("v")).isNull();
  }

  @Test
  void aNullElementIsAnError() {
    // Five nulls are as long as one float and its mark.
    Row floats = row(Kind.FLOAT32, true, Arrays.asList(1f, null, null, null, null, null));
    assertFails(INVALID, "element 1 of \"v\" is null", () -> floats.getFloats("v"));
    assertFails(INVALID, "element 1 of \"v\" is null", () -> floats.getDoubles("v"));
    Row ints = row(Kind.INT16, true, Arrays.asList(1, 2, null));
    assertFails(INVALID, "element 2 of \"v\" is null", () -> ints.getInts("v"));
  }

  @Test
  void aListThatEndsWithinAnElementIsDamage() {
    Row floats = row(Kind.FLOAT32, false, List.of());
    floats.cells().setString(1, new byte[7]);
    assertFails(CORRUPT, "ends within", () -> floats.getFloats("v"));
    Row longs = row(Kind.INT64, true, List.of());
    longs.cells().setString(1, new byte[] {1, 2, 1, -1});
    assertFails(CORRUPT, "ends within", () -> longs.getLongs("v"));
  }

  private Row row(Kind kind, boolean nullable, @Nullable List<?> values) {
    Column element = nullable ? Column.of("e", kind) : Column.of("e", kind).notNull();
    Schema schema =
        new Schema(
            List.of(Column.of("id", Kind.INT64), Column.list("v", element)), List.of("id"), 1);
    Store store = Store.directory(directory);
    Cells row = cells(schema, 1, values);
    Tables.write(store, schema, REBUILD.force(true), List.of(row));
    try (Snapshot snapshot = Snapshot.open(store)) {
      return snapshot.get(Key.of(1)).orElseThrow();
    }
  }
}
