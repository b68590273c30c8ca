package cistern.write;

import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.INVALID;
import static cistern.internal.Errors.conflict;

import cistern.CisternException.Reason;
import cistern.Commit;
import cistern.Operation;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Change;
import cistern.internal.catalog.CommitLoop;
import cistern.internal.catalog.Expectations;
import cistern.internal.catalog.Replays;
import cistern.internal.catalog.Schemas;
import cistern.internal.catalog.Version;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Overlay;
import cistern.internal.format.Requirements;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Decides what a write makes of each base that it meets: SPEC.md, sections 10.2, 10.3 and 10.12.
 */
final class Publication {
  /** The base is at the limit of layers. */
  static final class NoRoom extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private final Store store;
  private final String writeId;
  private final Schema schema;
  private final boolean deletes;
  private final WriteOptions options;
  private final String tableId;
  private final long began;

  /** Neither this version nor any before it has published the write. */
  private @Nullable Manifest searched;

  /** Whether the guards have let the rebuild through. */
  private boolean passedGuards;

  private boolean unconfirmed;

  Publication(Store store, String writeId, Schema schema, WriteOptions options, String tableId) {
    this.store = store;
    this.writeId = writeId;
    this.schema = schema;
    deletes = options.operation == Operation.DELETE;
    this.options = options;
    this.tableId = tableId;
    began = Names.versionOfWrite(writeId);
  }

  /** Whether the write is a batch that needs no commit. One that was skipped is a conflict. */
  boolean isReplay(Version base) {
    if (!streamHasReachedBatch(base.manifest())) {
      return false;
    }
    unconfirmed = !Replays.confirm(store, base, options.stream, options.batch);
    return true;
  }

  /** Whether it was taken for a replay only because the history is too short to tell. */
  boolean isUnconfirmed() {
    return unconfirmed;
  }

  private boolean streamHasReachedBatch(Manifest base) {
    return options.stream != null
        && base.streams().getOrDefault(options.stream, -1L) >= options.batch;
  }

  /** The checks that can be made before any row is written. */
  void checkEarly(Optional<Manifest> current) {
    Expectations.check(options.expected, store, current.map(Manifest::commit));
    if (current.isEmpty()) {
      if (deletes) {
        throw Errors.noTable(store + " to delete from");
      }
      return;
    }
    Manifest base = current.get();
    Requirements.checkFeatures(base.writerFeatures(), "write");
    checkRoomForStream(base);
    if (options.operation != Operation.REBUILD) {
      schemaOver(base, INVALID);
    }
    if (options.publish) {
      checkNotHeld(base);
    }
  }

  /**
   * Nobody can publish a write before it is staged, so the history so far need not be searched,
   * however long the write took.
   */
  void checkBeforeStaging(Manifest current) {
    if (current.tableId().equals(tableId) || tableId.isEmpty()) {
      if (!streamHasReachedBatch(current)) {
        CommitLoop.checkUnexpired(writeId, current);
      }
      searched = current;
    }
  }

  Change over(Optional<Version> current, Finished finished, Manifest.Layer layer) {
    Commit write = finished.index().write();
    Manifest base = current.map(Version::manifest).orElse(null);
    if (!tableId.isEmpty()
        && (base == null || !base.tableId().equals(tableId) || base.version() < began)) {
      throw conflict("the table %s was removed or replaced while it was being written", store);
    }
    boolean rebuilds = options.operation == Operation.REBUILD;
    long written = rebuilds ? 0 : layer.rows() + layer.dead();
    if (base == null) {
      return new Change.Next(
          write, schema, List.of(layer), 1, rebuilds ? 1 : 0, streams(Map.of()), written);
    }
    if (isReplay(current.get())) {
      return new Change.Done(base.commit());
    }
    Optional<Commit> published = findPublished(current.get());
    if (published.isPresent()) {
      return new Change.Done(published.get());
    }
    checkNotHeld(base);
    Expectations.check(options.expected, store, Optional.of(base.commit()));
    return rebuilds ? rebuild(current.get(), finished, layer) : stack(base, write, layer, written);
  }

  /** Someone else may have published the write since it was staged. */
  private Optional<Commit> findPublished(Version current) {
    if (options.stream != null) {
      return Optional.empty();
    }
    Catalog catalog = new Catalog(store);
    boolean sameTable = searched != null && searched.tableId().equals(current.manifest().tableId());
    long first = 1 + (sameTable ? searched.version() : began);
    long oldest = Math.max(first, current.manifest().oldestVersion());
    if (current.manifest().rulesOut(writeId, first - 1)) {
      searched = current.manifest();
      return Optional.empty();
    }
    Version version = current;
    for (long number = current.manifest().version(); number >= oldest; number--) {
      version = catalog.retained(version, number);
      if (version.manifest().commit().writeId().equals(writeId)) {
        return Optional.of(version.manifest().commit());
      }
    }
    if (oldest > first) {
      throw Errors.of(
          Reason.COMMIT_UNKNOWN,
          "the write %s was staged in %s, and versions that may have published it have expired",
          writeId,
          store);
    }
    searched = current.manifest();
    return Optional.empty();
  }

  private Change rebuild(Version current, Finished finished, Manifest.Layer layer) {
    Manifest base = current.manifest();
    Overlay overlay = finished.index().overlay();
    if (base.rowsVersion() > began && overlay != null) {
      throw conflict(
          "version %d changed the rows after they were compared, so this difference can never be published: write it again",
          base.rowsVersion());
    } else if (base.rowsVersion() > began) {
      throw conflict(
          "version %d changed the rows after this rebuild began, and would be discarded",
          base.rowsVersion());
    }
    // Every base that gets this far has the same rows and columns, so one verdict stands for all.
    if (!options.force && !passedGuards) {
      Guards.check(store, current, finished, options.workersFor(store));
      passedGuards = true;
    }
    long version = base.version() + 1;
    List<Manifest.Layer> layers = overlay == null ? List.of(layer) : overlaid(base, overlay);
    return new Change.Next(
        finished.index().write(), schema, layers, version, version, base.streams(), 0);
  }

  /** The base has the compared rows, but a compaction may have put them in other layers. */
  private static List<Manifest.Layer> overlaid(Manifest base, Overlay overlay) {
    if (base.layers().equals(overlay.compared())) {
      return overlay.layers();
    }
    return overlay.difference().map(layer -> stacked(base, layer)).orElse(base.layers());
  }

  private static List<Manifest.Layer> stacked(Manifest base, Manifest.Layer top) {
    if (base.layers().size() == Limits.LAYERS) {
      throw new NoRoom();
    }
    List<Manifest.Layer> layers = new ArrayList<>(base.layers());
    layers.add(top);
    return layers;
  }

  private Change stack(Manifest base, Commit write, Manifest.Layer layer, long written) {
    if (base.resetVersion() > began) {
      throw conflict(
          "version %d rebuilt the table or rolled it back after this write began",
          base.resetVersion());
    }
    checkRoomForStream(base);
    Schema next = schemaOver(base, CONFLICT);
    List<Manifest.Layer> layers = written > 0 ? stacked(base, layer) : base.layers();
    boolean changesRows = written > 0 || !next.equals(base.schema());
    return new Change.Next(
        write,
        next,
        layers,
        changesRows ? base.version() + 1 : base.rowsVersion(),
        base.resetVersion(),
        streams(base.streams()),
        written);
  }

  private Schema schemaOver(Manifest base, Reason refusal) {
    Schema next = deletes ? base.schema() : Schemas.extended(base.schema(), schema);
    Optional<String> misfit = Schemas.misfit(schema, next, !deletes);
    if (misfit.isPresent()) {
      throw Errors.of(
          refusal,
          "the write does not suit %s, to which an append can only add nullable columns: %s",
          store,
          misfit.get());
    }
    return next;
  }

  private Map<String, Long> streams(Map<String, Long> before) {
    Map<String, Long> after = new TreeMap<>(before);
    if (options.stream != null) {
      after.put(options.stream, options.batch);
    }
    return after;
  }

  private void checkRoomForStream(Manifest base) {
    Map<String, Long> known = base.streams();
    if (options.stream != null
        && known.size() >= Limits.STREAMS
        && !known.containsKey(options.stream)) {
      throw Errors.invalid(
          "stream \"%s\" is new, but %s has %d streams, and the limit is %d: keep one id for all of"
              + " a source's batches, and remove those that have ended with `cistern forget`",
          options.stream, store, known.size(), Limits.STREAMS);
    }
  }

  private void checkNotHeld(Manifest base) {
    if (base.held()) {
      throw conflict("the table %s is held: `cistern release` lets its rows change", store);
    }
  }
}
