package cistern.internal.format;

import cistern.cell.Cells;
import cistern.internal.Bytes;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A waiting column of strings, in the key or outside it. */
final class StringColumn extends ColumnBuffer {
  private final Bytes data = new Bytes();
  private final @Nullable Dictionary dictionary;

  /** Row i is the bytes from starts[i] up to starts[i + 1]. */
  private int[] starts = new int[16];

  private int prefix;
  private long leastStray;

  StringColumn(boolean inKey, boolean mayHaveRuns) {
    super(mayHaveRuns);
    dictionary = inKey ? null : new Dictionary(this);
  }

  @Override
  void add(Cells row, int position) {
    data.add(row.string(position));
    addFiller();
  }

  @Override
  void addFiller() {
    if (++size == starts.length) {
      starts = Arrays.copyOf(starts, 2 * size);
    }
    starts[size] = data.size();
  }

  @Override
  void get(int row, Cells into, int position) {
    into.setString(position, Arrays.copyOfRange(data.array(), starts[row], starts[row + 1]));
  }

  @Override
  int compare(int row, int other) {
    byte[] bytes = data.array();
    return Arrays.compareUnsigned(
        bytes, starts[row], starts[row + 1], bytes, starts[other], starts[other + 1]);
  }

  int length(int row) {
    return starts[row + 1] - starts[row];
  }

  int hash(int row) {
    return Crc.of(data.array(), starts[row], length(row));
  }

  void write(int row, Bytes out) {
    out.add(data.array(), starts[row] + prefix, length(row) - prefix);
  }

  @Override
  void dropLast() {
    super.dropLast();
    data.truncate(starts[size]);
    if (dictionary != null) {
      dictionary.forgetFrom(size);
    }
  }

  @Override
  void shift(int count) {
    int dropped = starts[count];
    data.dropFirst(dropped);
    for (int row = count; row <= size; row++) {
      starts[row - count] = starts[row] - dropped;
    }
    if (dictionary != null) {
      dictionary.forgetFrom(0);
    }
  }

  @Override
  int planEntries() {
    if (dictionary == null) {
      encoding = Block.KEY_STRINGS;
      prefix = commonPrefix();
      planOffsets();
      return prefix + 4 * entries + 2;
    }
    encoding = Block.STRINGS;
    planOffsets();
    dictionary.plan(rows);
    if (dictionary.dataBytes() + Codes.bytes(rows, dictionary.width())
        < dataBytes + Codes.bytes(rows + 1, width)) {
      encoding = Block.DICTIONARY;
      dataBytes = dictionary.dataBytes();
      width = dictionary.width();
      step = width == 0 ? 0 : Integer.BYTES;
    }
    return 0;
  }

  private int commonPrefix() {
    byte[] bytes = data.array();
    int length = length(0);
    for (int entry = 1; entry < entries && length > 0; entry++) {
      int row = rowOf(entry);
      int differs = Arrays.mismatch(bytes, 0, length, bytes, starts[row], starts[row + 1]);
      length = differs < 0 ? length : differs;
    }
    return length;
  }

  private void planOffsets() {
    dataBytes = 0;
    for (int entry = 0; entry < entries; entry++) {
      dataBytes += length(rowOf(entry)) - prefix;
    }
    step = 256L * dataBytes / entries;
    leastStray = 0;
    long greatestStray = 0;
    int offset = 0;
    for (int entry = 0; entry < entries; entry++) {
      offset += length(rowOf(entry)) - prefix;
      leastStray = Math.min(leastStray, stray(offset, entry + 1));
      greatestStray = Math.max(greatestStray, stray(offset, entry + 1));
    }
    width = Codes.widthOf(greatestStray - leastStray);
  }

  /** How far an entry's offset is from the straight line. */
  private long stray(int offset, int entry) {
    return offset - ((step * entry) >>> 8);
  }

  @Override
  long base(int dataAt) {
    return encoding == Block.DICTIONARY ? dataAt : dataAt + leastStray;
  }

  @Override
  void writeCodes(Bytes out) {
    if (encoding == Block.KEY_STRINGS) {
      out.add(data.array(), 0, prefix);
      for (int entry = 0; entry < entries; entry++) {
        int row = rowOf(entry);
        out.addInt(Block.head(data.array(), starts[row] + prefix, starts[row + 1]));
      }
      out.addShort(prefix);
    }
    Codes codes = new Codes(out, width);
    if (dictionary != null && encoding == Block.DICTIONARY) {
      dictionary.writeCodes(codes);
    } else {
      codes.add(-leastStray);
      for (int entry = 0, offset = 0; entry < entries; entry++) {
        offset += length(rowOf(entry)) - prefix;
        codes.add(stray(offset, entry + 1) - leastStray);
      }
    }
    codes.finish();
  }

  @Override
  void writeData(Bytes out, int dataAt) {
    if (dictionary != null && encoding == Block.DICTIONARY) {
      dictionary.writeData(out, dataAt);
    } else if (prefix == 0 && entries == rows) {
      out.add(data.array(), 0, dataBytes);
    } else {
      for (int entry = 0; entry < entries; entry++) {
        write(rowOf(entry), out);
      }
    }
  }
}
