package cistern.internal.format;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.format.EnvelopeReader.within;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * How a staged incremental rebuild makes its rows: SPEC.md, section 10.12.
 *
 * @param compared the layers of the version that it was compared with, oldest first
 * @param merged how many of the newest of those are in the difference too
 */
public record Overlay(
    List<Manifest.Layer> compared, Optional<Manifest.Layer> difference, int merged) {
  /** The write's layers, oldest first. */
  public List<Manifest.Layer> layers() {
    List<Manifest.Layer> layers = new ArrayList<>(compared.subList(0, compared.size() - merged));
    difference.ifPresent(layers::add);
    return layers;
  }

  int encode(EnvelopeWriter out) {
    return cistern.internal.fb.Overlay.createOverlay(
        out.builder,
        out.vector(compared, out::layer),
        difference.map(out::layer).orElse(0),
        merged);
  }

  static Overlay decode(EnvelopeReader in, cistern.internal.fb.Overlay table) {
    List<Manifest.Layer> compared = in.layers(table.comparedLength(), table::compared);
    Optional<Manifest.Layer> difference = Optional.ofNullable(table.difference()).map(in::layer);
    if (difference.isPresent()
        && compared.stream().anyMatch(old -> old.writeId().equals(difference.get().writeId()))) {
      throw corrupt("its difference is among its compared layers");
    }
    int mostMerged = difference.isPresent() ? compared.size() - 1 : 0;
    return new Overlay(
        compared, difference, within(table.merged(), 0, mostMerged, "the number of merged layers"));
  }
}
