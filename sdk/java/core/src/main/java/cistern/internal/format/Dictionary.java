package cistern.internal.format;

import cistern.internal.Bytes;
import java.util.Arrays;

/** Numbers a waiting column's distinct strings, in the order that they first appear. */
final class Dictionary {
  private final StringColumn column;

  // Each row is hashed once, however many lengths of block are tried.
  private int numbered;
  private int distinct;
  private int[] codeOfRow = new int[0];
  private int[] rowOfCode = new int[0];

  /** An open hash table of codes plus one. */
  private int[] slots = new int[0];

  // The plan.
  private int rows;
  private int words;
  private int wordBytes;

  Dictionary(StringColumn column) {
    this.column = column;
  }

  void forgetFrom(int row) {
    if (row < numbered) {
      // One block of many rows must not leave a large table for every later one to clear.
      clear(Math.min(codeOfRow.length, 8 * Integer.highestOneBit(numbered)));
    }
  }

  private void clear(int capacity) {
    numbered = 0;
    distinct = 0;
    if (capacity == codeOfRow.length) {
      Arrays.fill(slots, 0);
    } else {
      codeOfRow = new int[capacity];
      rowOfCode = new int[capacity];
      slots = new int[2 * capacity];
    }
  }

  void plan(int count) {
    rows = count;
    if (codeOfRow.length < rows) {
      clear(2 * Integer.highestOneBit(rows));
    }
    for (; numbered < rows; numbered++) {
      codeOfRow[numbered] = number(numbered);
    }
    wordBytes = 0;
    for (words = 0; words < distinct && rowOfCode[words] < rows; words++) {
      wordBytes += column.length(rowOfCode[words]);
    }
  }

  private int number(int row) {
    int mask = slots.length - 1;
    int slot = column.hash(row) & mask;
    while (slots[slot] != 0 && column.compare(rowOfCode[slots[slot] - 1], row) != 0) {
      slot = (slot + 1) & mask;
    }
    if (slots[slot] == 0) {
      rowOfCode[distinct] = row;
      slots[slot] = ++distinct;
    }
    return slots[slot] - 1;
  }

  int width() {
    return Codes.widthOf(words - 1);
  }

  int dataBytes() {
    return Integer.BYTES * (words + 1) + wordBytes;
  }

  void writeCodes(Codes codes) {
    for (int row = 0; row < rows; row++) {
      codes.add(codeOfRow[row]);
    }
  }

  /** Writes where each string starts and the last one ends, and then the strings. */
  void writeData(Bytes out, int dataAt) {
    int offset = dataAt + Integer.BYTES * (words + 1);
    for (int code = 0; code < words; code++) {
      out.addInt(offset);
      offset += column.length(rowOfCode[code]);
    }
    out.addInt(offset);
    for (int code = 0; code < words; code++) {
      column.write(rowOfCode[code], out);
    }
  }
}
