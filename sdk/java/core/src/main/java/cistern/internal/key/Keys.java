package cistern.internal.key;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Key;
import cistern.Kind;
import cistern.Schema;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.internal.Bytes;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.StringJoiner;

/**
 * The order and encoding of one schema's keys (SPEC.md, sections 2.2 and 2.3). A key, or a prefix
 * of one, is the first cells of a {@link Cells}.
 */
public final class Keys {
  private final Column[] columns;
  private final boolean[] integer;
  private final int partitionKey;

  public Keys(Schema schema) {
    columns = schema.keyColumns().toArray(Column[]::new);
    partitionKey = schema.partitionKey();
    integer = new boolean[columns.length];
    for (int i = 0; i < columns.length; i++) {
      integer[i] = columns[i].storedAsInteger();
    }
  }

  public int size() {
    return columns.length;
  }

  public int partitionKey() {
    return partitionKey;
  }

  public Column column(int position) {
    return columns[position];
  }

  /** Converts a caller's values for the first columns. */
  public Cells parse(Key prefix) {
    if (prefix.size() > columns.length) {
      throw wrongSize(prefix);
    }
    Cells cells = new Cells(prefix.size());
    for (int i = 0; i < prefix.size(); i++) {
      Values.set(cells, i, columns[i], prefix.get(i));
      if (cells.isNull(i)) {
        throw invalid("the key column \"%s\" is never null", columns[i].name());
      }
    }
    return cells;
  }

  public Cells parseWhole(Key key) {
    if (key.size() != columns.length) {
      throw wrongSize(key);
    }
    return parse(key);
  }

  /** What {@link #parse} takes for a whole key. Text stays as bytes, since it need not be UTF-8. */
  public Object[] values(Cells key) {
    Object[] values = new Object[columns.length];
    for (int i = 0; i < columns.length; i++) {
      values[i] = integer[i] ? Values.get(key, i, columns[i]) : key.string(i).clone();
    }
    return values;
  }

  private RuntimeException wrongSize(Key key) {
    return invalid("the key is %s, but the values are %s", Arrays.toString(columns), key);
  }

  public int compare(Cells a, Cells b) {
    return compare(a, b, columns.length);
  }

  /** Compares the first {@code count} columns. */
  public int compare(Cells a, Cells b, int count) {
    for (int i = 0; i < count; i++) {
      int order = compareColumn(a, b, i);
      if (order != 0) {
        return order;
      }
    }
    return 0;
  }

  public int compareColumn(Cells a, Cells b, int position) {
    return integer[position]
        ? Long.compare(a.integer(position), b.integer(position))
        : Arrays.compareUnsigned(a.string(position), b.string(position));
  }

  /** Shares a string's array with {@code from}. */
  public void copyColumn(Cells from, Cells to, int position) {
    if (integer[position]) {
      to.setInteger(position, from.integer(position));
    } else {
      to.setString(position, from.string(position));
    }
  }

  /** The first {@code count} columns in new cells, which share the strings' arrays. */
  public Cells prefix(Cells key, int count) {
    Cells prefix = new Cells(count);
    for (int i = 0; i < count; i++) {
      copyColumn(key, prefix, i);
    }
    return prefix;
  }

  public byte[] encode(Cells key) {
    Bytes out = new Bytes();
    encode(key, key.size(), out);
    return out.toArray();
  }

  public void encode(Cells key, int count, Bytes out) {
    for (int i = 0; i < count; i++) {
      if (integer[i]) {
        out.addLong(Long.reverseBytes(key.integer(i) ^ Long.MIN_VALUE));
        continue;
      }
      byte[] string = key.string(i);
      int from = 0;
      for (int at = 0; at < string.length; at++) {
        if (string[at] == 0) {
          out.add(string, from, at + 1 - from);
          out.addByte(0xff);
          from = at + 1;
        }
      }
      out.add(string, from, string.length - from);
      out.addByte(0);
      out.addByte(1);
    }
  }

  /** Decodes exactly {@code count} columns. */
  public Cells decode(byte[] encoded, int count) {
    ByteBuffer in = ByteBuffer.wrap(encoded);
    Cells key = new Cells(count);
    try {
      for (int i = 0; i < count; i++) {
        if (integer[i]) {
          key.setInteger(i, in.getLong() ^ Long.MIN_VALUE);
        } else {
          key.setString(i, decodeString(in));
        }
      }
    } catch (BufferUnderflowException e) {
      throw corrupt("an encoded key ends early");
    }
    if (in.hasRemaining()) {
      throw corrupt("an encoded key goes on after its last column");
    }
    return key;
  }

  private static byte[] decodeString(ByteBuffer in) {
    Bytes string = new Bytes();
    while (true) {
      byte next = in.get();
      if (next == 0) {
        byte escape = in.get();
        if (escape == 1) {
          return string.toArray();
        } else if (escape != (byte) 0xff) {
          throw corrupt("an encoded key has a bad escape");
        }
      }
      string.addByte(next);
    }
  }

  /** A key as messages spell it, such as {@code (edge_id=42, name="Oak")}. */
  public String describe(Cells key) {
    StringJoiner text = new StringJoiner(", ", "(", ")");
    for (int i = 0; i < Math.min(key.size(), columns.length); i++) {
      Object value = Values.get(key, i, columns[i]);
      if (value instanceof byte[] bytes) {
        value = "0x" + HexFormat.of().formatHex(bytes);
      } else if (columns[i].kind() == Kind.STRING && value != null) {
        value = "\"" + value + "\"";
      }
      text.add(columns[i].name() + "=" + value);
    }
    return text.toString();
  }
}
