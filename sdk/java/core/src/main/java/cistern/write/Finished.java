package cistern.write;

import cistern.internal.format.RangeIndex;
import java.util.List;

/**
 * A write whose files are all there, and the range index that is to stage it.
 *
 * @param rows all of a rebuild's, whether or not they are in its own files
 * @param valueCounts of those rows, for each of the schema's columns
 */
record Finished(RangeIndex index, long rows, List<Long> valueCounts) {
  static Finished of(RangeIndex index, Arrangement allRows) {
    return new Finished(index, allRows.rows(), allRows.valueCounts());
  }
}
