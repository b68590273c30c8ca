package cistern.write;

import cistern.internal.Limits;
import cistern.internal.format.Manifest;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Which layers a {@link Compaction} merges. */
public enum Policy {
  /**
   * The longest span of the newest layers whose oldest is at most a third of the rest. After every
   * append, this rewrites a byte O(log n) times, and leaves O(log n) layers.
   */
  AFTER_APPEND,
  /** The newest layers, down to one that is over three times the size of all those above it. */
  NEWEST,
  /** Every layer, which drops all replaced and deleted rows. */
  FULL,
  /** The smallest two neighbours, if the table is at its limit. */
  MAKE_ROOM;

  /** The layers from one position up to another, counted from the oldest. */
  record Span(int from, int to) {}

  Optional<Span> choose(List<Manifest.Layer> layers) {
    int count = layers.size();
    return switch (this) {
      case AFTER_APPEND -> newest(layers, 1, 3);
      case NEWEST -> newest(layers, 3, 1);
      case FULL ->
          Optional.of(new Span(0, count)).filter(all -> count > 1 || layers.get(0).dead() > 0);
      case MAKE_ROOM -> count < Limits.LAYERS ? Optional.empty() : smallestPair(layers);
    };
  }

  /**
   * The longest span whose oldest layer is at most the fraction {@code above / below} of the rest.
   */
  private static Optional<Span> newest(List<Manifest.Layer> layers, int above, int below) {
    long rest = layers.stream().mapToLong(Manifest.Layer::bytes).sum();
    for (int from = 0; from < layers.size() - 1; from++) {
      long oldest = layers.get(from).bytes();
      rest -= oldest;
      if (oldest * below <= rest * above) {
        return Optional.of(new Span(from, layers.size()));
      }
    }
    return Optional.empty();
  }

  private static Optional<Span> smallestPair(List<Manifest.Layer> layers) {
    return IntStream.iterate(layers.size() - 2, from -> from >= 0, from -> from - 1)
        .boxed()
        .min(
            Comparator.comparingLong(
                from -> layers.get(from).bytes() + layers.get(from + 1).bytes()))
        .map(from -> new Span(from, from + 2));
  }
}
