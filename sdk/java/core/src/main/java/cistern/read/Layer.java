package cistern.read;

import cistern.Layout;
import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.format.DataFile;
import cistern.internal.key.Keys;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * A layer's files, or those that one split needs. A <b>lane</b> is a series of files that are in
 * key order: one partition of a hashed layer, or the whole of any other.
 */
record Layer(String writeId, Schema schema, Layout layout, List<DataFile> files)
    implements Serializable {
  int lanes() {
    return Lanes.in(layout);
  }

  int laneOf(Keys keys, Cells key) {
    return Lanes.laneOf(layout, keys, key);
  }

  int laneOf(DataFile file) {
    return lanes() == 1 ? 0 : file.partition();
  }

  long bytes() {
    return files.stream().mapToLong(DataFile::size).sum();
  }

  Layer with(List<DataFile> some) {
    return new Layer(writeId, schema, layout, some);
  }

  /** The first file that is in a later lane, or is in this one and ends after the bound. */
  int firstFile(Keys keys, int lane, Bound bound) {
    int low = 0;
    int high = files.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      DataFile file = files.get(middle);
      int own = laneOf(file);
      if (own < lane || own == lane && !bound.precedes(keys, file.last())) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /** The positions of a lane's files that may have keys in the range. */
  List<Integer> touched(Keys keys, int lane, KeyRange range) {
    List<Integer> positions = new ArrayList<>();
    for (int i = firstFile(keys, lane, range.start()); i < files.size(); i++) {
      DataFile file = files.get(i);
      if (laneOf(file) != lane || range.end().precedes(keys, file.first())) {
        break;
      } else if (range.touches(keys, file)) {
        positions.add(i);
      }
    }
    return positions;
  }

  /** The same for each wanted lane in which there are any. */
  List<List<Integer>> touched(Keys keys, KeyRange range, Lanes wanted) {
    List<Integer> lanes = new ArrayList<>();
    Cells partitionKey = range.partitionKey(keys);
    if (partitionKey != null) {
      lanes.add(laneOf(keys, partitionKey));
    } else {
      for (int i, from = 0;
          (i = firstFile(keys, wanted.atOrAfter(from), Bound.FIRST)) < files.size(); ) {
        lanes.add(laneOf(files.get(i)));
        from = laneOf(files.get(i)) + 1;
      }
    }
    return lanes.stream()
        .filter(wanted::has)
        .map(lane -> touched(keys, lane, range))
        .filter(positions -> !positions.isEmpty())
        .toList();
  }
}
