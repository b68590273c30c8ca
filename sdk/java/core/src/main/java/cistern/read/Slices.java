package cistern.read;

import cistern.Layout;
import java.util.List;

/**
 * Some layers, divided as the one layer that could replace them would be. No two slices share a
 * key.
 *
 * @param slices in order of partition, and then of key
 */
public record Slices(Layout layout, List<Slice> slices) {
  /** A stretch of one partition, whose split is read in key order. */
  public record Slice(int partition, Split split) {}
}
