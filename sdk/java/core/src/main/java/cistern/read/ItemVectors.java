package cistern.read;

import static cistern.internal.Errors.corrupt;

import cistern.Column;
import cistern.Kind;
import cistern.cell.ItemReader;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntConsumer;

/**
 * The items of a {@link Vector} of lists, structs or maps, in a vector for each field. A struct's
 * fields are at its own position, and null if it is. Their strings borrow the parent's bytes.
 */
public final class ItemVectors {
  /** Up to this many keys, to compare every pair is quicker than to hash them. */
  private static final int FEW_KEYS = 16;

  private final Vector parent;
  private final Vector[] fields;

  /** The items of list or map {@code i} are from {@code bounds[i]} up to {@code bounds[i + 1]}. */
  private int[] bounds = new int[1];

  public ItemVectors(Vector parent) {
    this.parent = parent;
    fields = parent.column().fields().stream().map(Vector::new).toArray(Vector[]::new);
  }

  /** The same vector for as long as this lives. */
  public Vector field(int position) {
    return fields[position];
  }

  /** Where a list's elements, or a map's entries, start in the fields. */
  public int start(int position) {
    return bounds[position];
  }

  public int count(int position) {
    return bounds[position + 1] - bounds[position];
  }

  /** Reads the values that the parent has now. A malformed one is {@code CORRUPT}. */
  public void unpack() {
    for (Vector field : fields) {
      field.clear();
      field.bytes = parent.bytes;
    }
    if (bounds.length <= parent.size) {
      bounds = new int[parent.size + 1];
    }
    boolean isStruct = parent.column().kind() == Kind.STRUCT;
    boolean isListOfNumbers = parent.column().kind() == Kind.LIST && fields[0].hasIntegers();
    for (int i = 0; i < parent.size; i++) {
      if (!parent.isNull(i) && isListOfNumbers) {
        unpackNumbers(i);
      } else if (!parent.isNull(i)) {
        unpackValue(i);
      } else if (isStruct) {
        for (Vector field : fields) {
          field.addNulls(1);
        }
      }
      bounds[i + 1] = fields[0].size;
    }
    for (Vector field : fields) {
      field.checkFrom(0);
    }
  }

  /**
   * Leaves each map with one entry for a key, in the place of its first and with the value of its
   * last. Each repeat is first reported, by its position among the keys. Keys compare as stored.
   */
  public void mergeRepeatedKeys(IntConsumer onRepeat) {
    Vector keys = fields[0];
    Vector values = fields[1];
    int kept = 0;
    int entry = 0;
    for (int map = 0; map < parent.size; map++) {
      int start = kept;
      int end = bounds[map + 1];
      Map<Object, Integer> places = end - entry > FEW_KEYS ? new HashMap<>() : null;
      for (; entry < end; entry++) {
        int place = places == null ? placeAmong(start, kept, entry) : placeIn(places, kept, entry);
        if (place == kept) {
          move(keys, entry, kept++);
        } else {
          onRepeat.accept(entry);
        }
        move(values, entry, place);
      }
      bounds[map + 1] = kept;
    }
    keys.truncate(kept);
    values.truncate(kept);
  }

  private void unpackValue(int position) {
    ItemReader items = read(position);
    if (parent.column().kind() == Kind.STRUCT) {
      unpackEachField(items);
      if (items.hasNext()) {
        throw corrupt(
            "a value of the struct \"%s\" goes on after its last field", parent.column().name());
      }
    } else {
      while (items.hasNext()) {
        unpackEachField(items);
      }
    }
  }

  private ItemReader read(int position) {
    return new ItemReader(parent.bytes, parent.starts[position], parent.ends[position]);
  }

  /** Lists of numbers are often long, so they have a loop of their own. */
  private void unpackNumbers(int position) {
    ItemReader items = read(position);
    Vector elements = fields[0];
    Column element = elements.column();
    while (items.hasNext()) {
      elements.reserve(1);
      elements.size = items.uncheckedIntegers(element, elements.integers, elements.size);
      // It stops at a null, and when the array is full.
      if (items.hasNext()
          && elements.size < elements.integers.length
          && items.nextIsNull(element)) {
        elements.addNulls(1);
      }
    }
  }

  private void unpackEachField(ItemReader items) {
    for (Vector field : fields) {
      if (items.nextIsNull(field.column())) {
        field.addNulls(1);
      } else if (field.hasIntegers()) {
        field.addInteger(items.uncheckedInteger(field.column()));
      } else {
        int start = items.skipString();
        field.addStretch(start, items.position());
      }
    }
  }

  /** The first position from {@code start} that has an entry's key, or else {@code end}. */
  private int placeAmong(int start, int end, int entry) {
    int place = start;
    while (place < end && !fields[0].areEqual(place, entry)) {
      place++;
    }
    return place;
  }

  private int placeIn(Map<Object, Integer> places, int ifNew, int entry) {
    Vector keys = fields[0];
    Object key =
        keys.hasIntegers()
            ? Long.valueOf(keys.integer(entry))
            : ByteBuffer.wrap(keys.bytes, keys.start(entry), keys.length(entry));
    return places.computeIfAbsent(key, absent -> ifNew);
  }

  private static void move(Vector vector, int from, int to) {
    vector.nulls[to] = vector.nulls[from];
    if (vector.hasIntegers()) {
      vector.integers[to] = vector.integers[from];
    } else {
      vector.starts[to] = vector.starts[from];
      vector.ends[to] = vector.ends[from];
    }
  }
}
