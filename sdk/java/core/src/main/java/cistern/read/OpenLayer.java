package cistern.read;

import cistern.Column;
import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.internal.format.Shape;
import cistern.internal.key.Keys;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A layer in a store. Nothing of its files is read until a key needs it. */
final class OpenLayer {
  /** The objects for a file's entry and its root, apart from their keys and arrays. */
  private static final int FILE_BYTES = 1024;

  private static final int KEY_COLUMN_BYTES = 48;

  final Layer layer;
  final Shape shape;
  final OpenFile[] files;

  OpenLayer(Store store, Layer layer, Map<String, byte[]> rootCopies, boolean mayMap) {
    this(Source.plain(store, mayMap), layer, rootCopies);
  }

  private OpenLayer(Source source, Layer layer, Map<String, byte[]> rootCopies) {
    this.layer = layer;
    shape = Shape.of(layer.schema());
    files =
        layer.files().stream()
            .map(
                file ->
                    new OpenFile(
                        source,
                        Names.inWrite(layer.writeId(), file.name()),
                        file,
                        rootCopies.get(file.name()),
                        shape))
            .toArray(OpenFile[]::new);
  }

  static OpenLayer of(Source source, RangeIndex index) {
    Layer layer = new Layer(index.write().writeId(), index.schema(), index.layout(), index.files());
    return new OpenLayer(source, layer, index.rootCopies());
  }

  /** About how much heap a layer's range index and roots take, once every file has been used. */
  static long fixedBytes(RangeIndex index) {
    List<Column> key = index.schema().keyColumns();
    long bytes = 0;
    for (DataFile file : index.files()) {
      bytes += FILE_BYTES + file.root().length();
      for (Cells cells : List.of(file.first(), file.last(), file.least(), file.greatest())) {
        for (int i = 0; i < key.size(); i++) {
          bytes += KEY_COLUMN_BYTES + (key.get(i).storedAsInteger() ? 0 : cells.string(i).length);
        }
      }
    }
    return bytes;
  }

  /** The one file that may have the key. */
  @Nullable OpenFile fileFor(Keys keys, Cells key) {
    int lane = layer.laneOf(keys, key);
    int position = layer.firstFile(keys, lane, new Bound(key, false));
    if (position == files.length) {
      return null;
    }
    DataFile file = files[position].entry;
    if (layer.laneOf(file) != lane || keys.compare(key, file.first()) < 0) {
      return null;
    }
    for (int i = 1; i < keys.size(); i++) {
      if (keys.compareColumn(key, file.least(), i) < 0
          || keys.compareColumn(key, file.greatest(), i) > 0) {
        return null;
      }
    }
    return files[position];
  }
}
