package cistern.read;

import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import cistern.internal.format.Shape;
import cistern.internal.key.Keys;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A layer in a store. Nothing of its files is read until a key needs it. */
final class OpenLayer {
  final Layer layer;
  final Shape shape;
  final OpenFile[] files;

  OpenLayer(Store store, Layer layer, Map<String, byte[]> rootCopies, boolean mayMap) {
    this.layer = layer;
    shape = Shape.of(layer.schema());
    files =
        layer.files().stream()
            .map(
                file ->
                    new OpenFile(
                        store,
                        Names.inWrite(layer.writeId(), file.name()),
                        file,
                        rootCopies.get(file.name()),
                        shape,
                        mayMap))
            .toArray(OpenFile[]::new);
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
