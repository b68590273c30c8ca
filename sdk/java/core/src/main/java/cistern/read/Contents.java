package cistern.read;

import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.internal.Errors.invalid;

import cistern.Commit;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Edition;
import cistern.internal.Errors;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Editions;
import cistern.internal.catalog.Version;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What a version or a staged write consists of. Its range indexes are oldest first. */
record Contents(
    Commit commit,
    boolean held,
    Map<String, Long> streams,
    Schema schema,
    List<RangeIndex> indexes) {
  static Contents of(Manifest manifest, List<RangeIndex> indexes) {
    return new Contents(
        manifest.commit(), manifest.held(), manifest.streams(), manifest.schema(), indexes);
  }

  /** Reads a retained version by its number or as {@code edition=NAME}, or a write by its id. */
  static Contents named(Store store, String version) {
    Catalog catalog = new Catalog(store);
    if (Names.isVersion(version)) {
      return retained(store, current -> catalog.retained(current, Long.parseLong(version)));
    } else if (version.startsWith(Edition.PREFIX)) {
      String edition = Edition.checkName(version.substring(Edition.PREFIX.length()));
      return retained(
          store,
          current ->
              new Editions(catalog, current)
                  .named(edition)
                  .orElseThrow(
                      () -> Errors.of(NO_VERSION, "%s retains no edition \"%s\"", store, edition)));
    } else if (!Names.isWriteId(version)) {
      throw invalid(
          "the version \"%s\" is neither a number nor a write's id, nor edition=NAME", version);
    }
    RangeIndex index = catalog.write(version);
    return new Contents(index.write(), false, Map.of(), index.schema(), catalog.layers(index));
  }

  private static Contents retained(Store store, Function<Version, Version> findFromCurrent) {
    Catalog catalog = new Catalog(store);
    return catalog.withHead(
        head -> {
          Version current = head.orElseThrow(() -> Errors.noTable(store)).version();
          Manifest manifest = findFromCurrent.apply(current).manifest();
          return of(manifest, catalog.layers(manifest));
        });
  }
}
