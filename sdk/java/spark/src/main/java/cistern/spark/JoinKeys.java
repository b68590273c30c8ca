package cistern.spark;

import cistern.Column;
import cistern.read.Query;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Turns the values that a row is joined on into a query for the rows that may match it.
 *
 * @param allowed what the filters on the table leave of its keys
 * @param positions which column of the key each value is for
 */
record JoinKeys(List<Column> key, KeyBox allowed, List<Integer> positions, List<DataType> types)
    implements Serializable {
  /** Null if no row can match. It may keep the values' bytes. */
  @Nullable Query query(InternalRow values) {
    KeyBox box = allowed;
    for (int i = 0; i < positions.size(); i++) {
      int position = positions.get(i);
      box = box.narrowed(position, KeyFilter.at(key.get(position), values.get(i, types.get(i))));
    }
    return box.isEmpty() ? null : KeyQueries.cover(box, key);
  }
}
