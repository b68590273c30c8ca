package cistern.internal.catalog;

import cistern.Operation;
import java.util.Optional;
import java.util.function.Function;

/**
 * Finds a version by its edition: SPEC.md, section 10.13. Only a rebuild or a rollback changes the
 * edition, so a search hops from one to the next, past any number of other commits.
 */
public final class Editions {
  private final Catalog catalog;
  private final Version current;

  public Editions(Catalog catalog, Version current) {
    this.catalog = catalog;
    this.current = current;
  }

  /** The version that {@code edition=NAME} stands for. */
  public Optional<Version> named(String edition) {
    return find(edition, this::servedBefore).or(() -> newest(edition));
  }

  /** The newest retained version that has the edition, even one that was rolled back. */
  public Optional<Version> newest(String edition) {
    return find(edition, version -> retained(version, version.manifest().resetVersion() - 1));
  }

  private Optional<Version> find(String edition, Function<Version, Optional<Version>> older) {
    Optional<Version> at = Optional.of(current);
    while (at.isPresent() && !at.get().manifest().commit().edition().equals(Optional.of(edition))) {
      at = older.apply(at.get());
    }
    return at;
  }

  /** The next link of the served chain. */
  private Optional<Version> servedBefore(Version version) {
    Optional<Version> reset = resetOf(version);
    while (reset.isPresent() && reset.get().manifest().commit().operation() == Operation.ROLLBACK) {
      Version rollback = reset.get();
      reset = retained(rollback, rollback.manifest().restoredVersion()).flatMap(this::resetOf);
    }
    return reset.flatMap(rebuild -> retained(rebuild, rebuild.manifest().version() - 1));
  }

  private Optional<Version> resetOf(Version version) {
    return retained(version, version.manifest().resetVersion());
  }

  /** Goes back from a later version, which is a shorter way than from the current one. */
  private Optional<Version> retained(Version later, long number) {
    return number < current.manifest().oldestVersion()
        ? Optional.empty()
        : Optional.of(catalog.retained(later, number));
  }
}
