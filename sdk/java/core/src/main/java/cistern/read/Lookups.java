package cistern.read;

import cistern.Column;
import cistern.Schema;
import cistern.Store;
import java.io.Serializable;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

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

  /** Shares out lookups among so many tasks. */
  public Router router(int tasks) {
    return new Router(
        schema, Collections.max(layers, Comparator.comparingLong(Layer::bytes)), tasks);
  }
}
