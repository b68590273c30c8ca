package cistern.write;

import static cistern.CisternException.Reason.COMMIT_UNKNOWN;
import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.NO_VERSION;
import static cistern.internal.Errors.conflict;

import cistern.CisternException;
import cistern.Commit;
import cistern.Operation;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.Micros;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Change;
import cistern.internal.catalog.CommitLoop;
import cistern.internal.catalog.Schemas;
import cistern.internal.catalog.Turn;
import cistern.internal.catalog.Version;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Requirements;
import cistern.read.Slices;
import cistern.read.Snapshot;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Merges a span of layers, and changes no rows: SPEC.md, section 10.4. */
public final class Compaction {
  /** Each write after the first has only what was appended during the one before. */
  private static final int MOST_WRITES = 8;

  private final Store store;
  private final Workers workers;
  private final List<MergedLayer> writes = new ArrayList<>();
  private final int from;

  /** The span, which the writes are to replace, is these layers of this version. */
  private Manifest base;

  private int to;

  private Compaction(Store store, Workers workers, Manifest base, Policy.Span span) {
    this.store = store;
    this.workers = workers;
    this.base = base;
    from = span.from();
    to = span.to();
  }

  /**
   * Merges the layers that the policy chooses. It passes a hold, and is safe beside any other
   * writer. A rebuild, a rollback or another merge of the same old layers that comes first is a
   * {@code CONFLICT}.
   *
   * @return the commit, or none if there was nothing to merge
   */
  public static Optional<Commit> run(Store store, Policy policy, Workers workers) {
    try (Turn turn = new Turn(store)) {
      return run(store, policy, workers, turn);
    }
  }

  /** A compaction on the way to another commit, whose turn it shares. */
  static Optional<Commit> run(Store store, Policy policy, Workers workers, Turn turn) {
    Manifest base = current(store);
    return policy
        .choose(base.layers())
        .map(span -> new Compaction(store, workers, base, span).run(turn));
  }

  private Commit run(Turn turn) {
    Requirements.checkFeatures(base.writerFeatures(), "write");
    CommitLoop commits = new CommitLoop(store);
    commits.checkStore();
    try {
      for (int unmerged = from; ; unmerged = catchUp()) {
        write(new Policy.Span(unmerged, to));
        try {
          return commits.commit(turn, this::over);
        } catch (CisternException e) {
          if (e.reason() != CONFLICT || to < base.layers().size() || writes.size() == MOST_WRITES) {
            throw e;
          }
        }
        // The first further write may be long. Later ones are short, so the appenders can wait.
        if (writes.size() > 1) {
          turn.await(Operation.COMPACT);
        }
      }
    } catch (CisternException e) {
      if (e.reason() != COMMIT_UNKNOWN) {
        writes.forEach(MergedLayer::discard);
      }
      throw e;
    }
  }

  private void write(Policy.Span span) {
    try (Snapshot table = Snapshot.open(store, String.valueOf(base.version()))) {
      Slices slices = table.records(span.from(), span.to()).slices(workers.taskBytes());
      Plan plan =
          new Plan(
              Names.newWriteId(base.version()),
              base.schema(),
              WriteOptions.compact(slices.layout()),
              0);
      MergedLayer write = new MergedLayer(store, plan);
      writes.add(write);
      MergeTask.Mode mode = span.from() == 0 ? MergeTask.Mode.DROP_DEAD : MergeTask.Mode.KEEP_DEAD;
      write.write(slices.slices(), mode, workers);
      write.store(base.tableId(), Operation.COMPACT);
    } catch (CisternException e) {
      boolean missing = e.reason() == CORRUPT || e.reason() == NO_VERSION;
      throw missing && current(store).oldestVersion() > base.version() ? runGone() : e;
    }
  }

  private Change over(Optional<Version> version) {
    Manifest current =
        version
            .map(Version::manifest)
            .filter(found -> found.tableId().equals(base.tableId()))
            .orElseThrow(this::runGone);
    List<Manifest.Layer> layers = new ArrayList<>(current.layers());
    int at = Collections.indexOfSubList(layers, base.layers().subList(from, to));
    if (at < 0 || from == 0 && at > 0) {
      throw runGone();
    }
    layers.subList(at, at + to - from).clear();
    layers.addAll(at, writes.stream().map(MergedLayer::layer).toList());
    // A rollback may have taken a column away.
    boolean suit =
        writes.stream()
            .allMatch(
                write ->
                    Schemas.misfit(write.schema(), current.schema(), write.layer().rows() > 0)
                        .isEmpty());
    if (!suit || layers.size() > Limits.LAYERS) {
      throw runGone();
    }
    // The first write began first, so it is the first to expire.
    Commit source =
        new Commit(0, writes.get(0).writeId(), Operation.COMPACT, Micros.now(), Map.of());
    return new Change.Next(
        source,
        current.schema(),
        layers,
        current.rowsVersion(),
        current.resetVersion(),
        current.streams(),
        0);
  }

  /**
   * Moves to the current version, if an appender has merged only the top of the span, and returns
   * the first of its layers that is new. Those have every key of the layers that they replaced.
   */
  private int catchUp() {
    Manifest current = current(store);
    CommitLoop.checkUnexpired(writes.get(0).writeId(), current);
    int common = 0;
    while (common < Math.min(to, current.layers().size())
        && current.layers().get(common).equals(base.layers().get(common))) {
      common++;
    }
    if (current.resetVersion() != base.resetVersion()
        || common <= from
        || common == to
        || common == current.layers().size()) {
      throw runGone();
    }
    base = current;
    to = current.layers().size();
    return common;
  }

  private CisternException runGone() {
    return conflict("another commit has replaced the layers of %s that were being merged", store);
  }

  private static Manifest current(Store store) {
    return new Catalog(store).head().orElseThrow(() -> Errors.noTable(store)).manifest();
  }
}
