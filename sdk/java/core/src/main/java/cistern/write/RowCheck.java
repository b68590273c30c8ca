package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Kind;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.Domain;
import cistern.internal.Limits;
import cistern.internal.Utf8;
import cistern.internal.format.BlockCutter;
import cistern.internal.format.Shape;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks a caller's row against the schema and the limits, and puts it in stored order. */
final class RowCheck {
  final Shape shape;
  final Keys keys;
  private final Layout layout;
  private final boolean merges;
  private final Column[] columns;
  private final int[] sources;

  /** Null for a column of strings. */
  private final @Nullable Domain[] domains;

  /** A write that {@code merges} must take any key that is already in the table. */
  RowCheck(Schema schema, Layout layout, boolean merges) {
    this.layout = layout;
    this.merges = merges;
    shape = Shape.of(schema);
    keys = new Keys(schema);
    columns = shape.columns().toArray(Column[]::new);
    List<String> names = schema.columns().stream().map(Column::name).toList();
    sources = shape.columns().stream().mapToInt(c -> names.indexOf(c.name())).toArray();
    domains =
        shape.columns().stream()
            .map(c -> c.storedAsInteger() ? Domain.of(c) : null)
            .toArray(Domain[]::new);
  }

  /**
   * Fills {@code stored}, which is as long as the row or as its key, and shares the row's arrays.
   * Returns the bytes that holding it takes.
   */
  int copy(Cells row, Cells stored) {
    if (row.size() != columns.length) {
      throw invalid("a row has %d cells, and the schema %d columns", row.size(), columns.length);
    }
    long bytes = 0;
    for (int i = 0; i < stored.size(); i++) {
      Domain domain = domains[i];
      if (row.isNull(sources[i])) {
        if (!columns[i].nullable()) {
          throw refusal(i, stored, "is null");
        }
        stored.setNull(i);
      } else if (domain != null) {
        long value = row.integer(sources[i]);
        if (!domain.has(value)) {
          throw refusal(i, stored, "cannot store " + value);
        }
        stored.setInteger(i, value);
        bytes += Long.BYTES;
      } else {
        byte[] value = row.string(sources[i]);
        if (!Domain.has(columns[i], value)) {
          throw refusal(i, stored, "has a value that is not of its type");
        }
        stored.setString(i, value);
        bytes += value.length;
      }
      if (i < keys.size() && bytes > Limits.KEY_BYTES) {
        throw refusal(i, stored, "takes a key to " + bytes + " bytes, past the limit of 4096");
      } else if (bytes > Limits.ROW_BYTES) {
        throw refusal(i, stored, "takes the row to " + bytes + " bytes, past the limit of 64 MiB");
      }
    }
    return (int) bytes + Integer.BYTES * columns.length;
  }

  /** How many of the rows that have been cut have a value in each column, in the schema's order. */
  long[] valueCounts(BlockCutter blocks) {
    long[] counts = new long[columns.length];
    for (int i = 0; i < counts.length; i++) {
      counts[sources[i]] = blocks.valueCount(i);
    }
    return counts;
  }

  int partitionOf(Cells key) {
    if (!merges
        && layout.partitioner() == Partitioner.RDD_HASH
        && columns[0].kind() == Kind.STRING
        && Utf8.decode(ByteBuffer.wrap(key.string(0))).isEmpty()) {
      throw invalid("rdd-hash cannot place the key %s, which is not UTF-8", keys.describe(key));
    }
    return SparkHash.partition(layout.partitioner(), layout.partitions(), keys, key);
  }

  private RuntimeException refusal(int position, Cells stored, String problem) {
    String name = columns[position].name();
    if (position >= keys.size()) {
      return invalid(
          "the column \"%s\" %s, in the row %s", columns[position], problem, keys.describe(stored));
    }
    return position == 0
        ? invalid("the key column \"%s\" %s", name, problem)
        : invalid(
            "the key column \"%s\" %s, after %s",
            name, problem, keys.describe(keys.prefix(stored, position)));
  }
}
