package cistern.read;

import static cistern.internal.Errors.invalid;

import cistern.Key;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A range of keys: those that start with a prefix, and go on within bounds. A bound continues the
 * prefix, by one column or more. It is immutable: each method returns a changed copy.
 */
public final class Query {
  static final long NO_LIMIT = Long.MAX_VALUE;

  /** The place before all the keys that start with these values, or after them. */
  record Edge(Key values, boolean after) {}

  record Between(String column, @Nullable Object least, @Nullable Object greatest) {}

  private final Object[] prefix;
  final Edge start;
  final Edge end;
  final List<Between> betweens;
  final boolean reverse;
  final long limit;

  private Query(
      Object[] prefix, Edge start, Edge end, List<Between> betweens, boolean reverse, long limit) {
    this.prefix = prefix;
    this.start = start;
    this.end = end;
    this.betweens = betweens;
    this.reverse = reverse;
    this.limit = limit;
  }

  /** Every row. */
  public static Query all() {
    return prefix();
  }

  /** The rows whose keys start with these values. */
  public static Query prefix(Object... values) {
    Key key = Key.of(values);
    return new Query(
        values.clone(), new Edge(key, false), new Edge(key, true), List.of(), false, NO_LIMIT);
  }

  /** Starts with these values, included. */
  public Query from(Object... values) {
    return new Query(prefix, edge(values, false), end, betweens, reverse, limit);
  }

  /** Starts after these values. */
  public Query after(Object... values) {
    return new Query(prefix, edge(values, true), end, betweens, reverse, limit);
  }

  /** Ends before these values. */
  public Query to(Object... values) {
    return new Query(prefix, start, edge(values, false), betweens, reverse, limit);
  }

  /** Ends with these values, included. */
  public Query through(Object... values) {
    return new Query(prefix, start, edge(values, true), betweens, reverse, limit);
  }

  /**
   * Keeps the rows in which any one column of the key is within bounds, which are included, and
   * open if null. Files that have no such row are not read.
   */
  public Query between(String keyColumn, @Nullable Object least, @Nullable Object greatest) {
    List<Between> more = new ArrayList<>(betweens);
    more.add(new Between(keyColumn, least, greatest));
    return new Query(prefix, start, end, List.copyOf(more), reverse, limit);
  }

  /** Yields the rows in descending key order. The bounds keep their meaning. */
  public Query reverse() {
    return new Query(prefix, start, end, betweens, true, limit);
  }

  /**
   * Yields at most this many rows: the first, in the query's order, that pass its conditions. It
   * bounds what is fetched too.
   */
  public Query limit(long rows) {
    if (rows < 1) {
      throw invalid("a query's limit must be at least 1, and is %d", rows);
    }
    return new Query(prefix, start, end, betweens, reverse, rows);
  }

  private Edge edge(Object[] values, boolean after) {
    return new Edge(
        Key.of(Stream.concat(Arrays.stream(prefix), Arrays.stream(values)).toArray()), after);
  }
}
