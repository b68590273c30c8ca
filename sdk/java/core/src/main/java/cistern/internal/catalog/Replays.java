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
    Version reached = seek(catalog, current, oldest, stream, batch);
    long passedAt = reached.manifest().version();
    // A commit that forgot other streams has this one as its parent does, so the search goes on.
    while (lastBatch(reached, stream) != batch
        && passedAt > oldest
        && passedAt == reached.manifest().forgetVersion()) {
      reached = seek(catalog, catalog.retained(reached, passedAt - 1), oldest, stream, batch);
      passedAt = reached.manifest().version();
    }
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

  /**
   * A version that has the stream at the batch, or else the first that has it higher. It looks no
   * further back than the last that forgot streams, since only from there do numbers never fall.
   */
  private static Version seek(
      Catalog catalog, Version from, long oldest, String stream, long batch) {
    // The first version to reach the batch is after "before", and no later than "reached".
    long before = Math.max(oldest, from.manifest().forgetVersion()) - 1;
    Version reached = from;
    while (lastBatch(reached, stream) != batch && reached.manifest().version() > before + 1) {
      Version probe = catalog.retained(reached, oldestAncestorAfter(before, reached.manifest()));
      if (lastBatch(probe, stream) >= batch) {
        reached = probe;
      } else {
        before = probe.manifest().version();
      }
    }
    return reached;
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
