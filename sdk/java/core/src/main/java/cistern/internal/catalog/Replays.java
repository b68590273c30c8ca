package cistern.internal.catalog;

import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.format.Manifest;

/** Tells a stream's batch that is sent again from one that it passed: SPEC.md, section 10.10. */
public final class Replays {
  private Replays() {}

  /**
   * Takes a batch that is at or below its stream's last, and throws a conflict if it was skipped.
   *
   * @return false if the versions that could tell have expired
   */
  public static boolean confirm(Store store, Version current, String stream, long batch) {
    Catalog catalog = new Catalog(store);
    long oldest = current.manifest().oldestVersion();
    // The first retained version to reach the batch is after "before", and no later than "reached".
    long before = oldest - 1;
    Version reached = current;
    while (lastBatch(reached, stream) != batch && reached.manifest().version() > before + 1) {
      Version probe = catalog.retained(reached, oldestAncestorAfter(before, reached.manifest()));
      if (lastBatch(probe, stream) >= batch) {
        reached = probe;
      } else {
        before = probe.manifest().version();
      }
    }
    long passedAt = reached.manifest().version();
    if (lastBatch(reached, stream) == batch) {
      return true;
    } else if (passedAt == oldest && oldest > 1) {
      return false;
    }
    throw Errors.conflict(
        "batch %d of stream \"%s\" was skipped, and its rows are not in %s: version %d went on to"
            + " batch %d without it. Append it with a higher number, or with no stream",
        batch, stream, store, passedAt, lastBatch(reached, stream));
  }

  private static long lastBatch(Version version, String stream) {
    return version.manifest().streams().getOrDefault(stream, -1L);
  }

  /** It is one read away, and going on from it halves what is left. */
  private static long oldestAncestorAfter(long version, Manifest manifest) {
    return Manifest.ancestorsOf(manifest.version()).stream()
        .filter(ancestor -> ancestor > version)
        .reduce((newer, older) -> older)
        .orElseThrow();
  }
}
