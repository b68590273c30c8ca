package cistern.read;

import cistern.cell.Cells;
import cistern.internal.key.Keys;
import java.io.Serializable;

/** A place between keys: before all that start with the prefix, or after them all. */
record Bound(Cells prefix, boolean after) implements Serializable {
  static final Bound FIRST = new Bound(new Cells(0), false);
  static final Bound LAST = new Bound(new Cells(0), true);

  boolean precedes(Keys keys, Cells key) {
    int order = keys.compare(prefix, key, prefix.size());
    return order < 0 || order == 0 && !after;
  }

  boolean precedes(Keys keys, Bound other) {
    int order = keys.compare(prefix, other.prefix, Math.min(prefix.size(), other.prefix.size()));
    if (order != 0) {
      return order < 0;
    }
    if (prefix.size() == other.prefix.size()) {
      return !after && other.after;
    }
    return prefix.size() < other.prefix.size() ? !after : other.after;
  }
}
