package cistern.spark;

import cistern.Schema;
import cistern.cell.Cells;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/**
 * Turns Spark's rows, which start with a schema's columns in its order, into cells. It is for one
 * thread, and fills the same cells on every call.
 */
final class RowEncoder {
  private final ValueEncoder[] encoders;
  private final int[] key;
  private final Cells cells;

  /** Refuses types that the schema's columns cannot hold. */
  RowEncoder(Schema schema, StructType types, Names names) {
    encoders =
        IntStream.range(0, schema.columns().size())
            .mapToObj(
                i -> new ValueEncoder(schema.columns().get(i), types.fields()[i].dataType(), names))
            .toArray(ValueEncoder[]::new);
    key = schema.keyColumns().stream().mapToInt(schema.columns()::indexOf).toArray();
    cells = new Cells(encoders.length);
  }

  Cells encode(InternalRow row) {
    for (int i = 0; i < encoders.length; i++) {
      encoders[i].set(cells, i, row, i);
    }
    return cells;
  }

  /** The other cells mean nothing. */
  Cells encodeKey(InternalRow row) {
    for (int i : key) {
      encoders[i].set(cells, i, row, i);
    }
    return cells;
  }
}
