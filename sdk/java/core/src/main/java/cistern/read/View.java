package cistern.read;

import cistern.Column;
import cistern.internal.key.Keys;
import java.util.List;

/** Some layers, oldest first, as they are read with one projection. */
final class View {
  final Keys keys;
  final List<OpenLayer> layers;
  final Projection projection;
  final RowDecoder[] decoders;
  final boolean yieldsDead;

  View(Keys keys, List<OpenLayer> layers, List<Column> columns, boolean yieldsDead) {
    this.keys = keys;
    this.layers = layers;
    this.yieldsDead = yieldsDead;
    projection = new Projection(columns);
    decoders =
        layers.stream()
            .map(layer -> new RowDecoder(projection, layer.shape))
            .toArray(RowDecoder[]::new);
  }
}
