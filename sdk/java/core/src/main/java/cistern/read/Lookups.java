package cistern.read;

import cistern.Column;
import cistern.Schema;
import cistern.Store;
import cistern.internal.format.DataFile;
import cistern.internal.key.Keys;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What another machine needs to look up keys in one version. As a {@link Split} does, it carries
 * the entries of the files, and so reads no manifest.
 */
@SuppressWarnings("serial")
public final class Lookups implements Serializable {
  private static final long serialVersionUID = 1;

  private final Schema schema;
  private final List<Column> columns;
  private final List<Layer> layers;

  Lookups(Schema schema, View view) {
    this.schema = schema;
    columns = view.projection.columns;
    layers = view.layers.stream().map(open -> open.layer).toList();
  }

  public Finder open(Store store) {
    return new Finder(new Prefetcher(store, schema, layers, columns, false));
  }

  /** The most bytes in files that hold just one, and the same, value of the key's first columns. */
  public long largestPrefix(int length) {
    Keys keys = new Keys(schema);
    Map<ByteBuffer, Long> bytes = new HashMap<>();
    for (Layer layer : layers) {
      for (DataFile file : layer.files()) {
        if (keys.compare(file.first(), file.last(), length) == 0) {
          byte[] prefix = keys.encode(keys.prefix(file.first(), length));
          bytes.merge(ByteBuffer.wrap(prefix), (long) file.size(), Long::sum);
        }
      }
    }
    return bytes.values().stream().max(Long::compare).orElse(0L);
  }

  /** Shares out lookups among so many tasks. */
  public Router router(int tasks) {
    return new Router(
        schema, Collections.max(layers, Comparator.comparingLong(Layer::bytes)), tasks);
  }
}
