package cistern.write;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.CisternException.Reason.COMMIT_UNKNOWN;
import static cistern.CisternException.Reason.CONFLICT;
import static cistern.CisternException.Reason.STORE;

import cistern.CisternException;
import cistern.Commit;
import cistern.Increment;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.CommitLoop;
import cistern.internal.catalog.Head;
import cistern.internal.catalog.Turn;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.internal.format.Reference;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/**
 * One rebuild, append or delete. Begin it, write each partition through its {@link #plan}, on any
 * machine, and finish it with one {@link Part} for each. It is for one thread.
 */
public final class Write {
  /** How many merges of unknown outcome are tried, to make room. */
  private static final int MOST_DOUBTS = 3;

  private final Store store;
  private final Catalog catalog;
  private final WriteOptions options;
  private final String id;
  private final Plan plan;
  private final String tableId;
  private final long baseVersion;
  private final long rowsVersion;
  private final Publication publication;
  private final Optional<Commit> replayed;

  /** Why a rebuild that was asked to be incremental compares no rows. */
  private final Optional<String> obstacle;

  private final Optional<IncrementalRebuild> incremental;
  private Optional<Increment> increment = Optional.empty();

  /** Once the range index may be there, anyone may publish it, and its files must stay. */
  private boolean staged;

  private boolean aborted;

  private Write(Store store, Schema schema, WriteOptions options, Optional<Head> head) {
    this.store = store;
    this.options = options;
    catalog = new Catalog(store);
    Optional<Manifest> base = head.map(Head::manifest);
    tableId = base.map(Manifest::tableId).orElse("");
    rowsVersion = base.map(Manifest::rowsVersion).orElse(0L);
    baseVersion = base.map(Manifest::version).orElse(0L);
    id = Names.newWriteId(baseVersion);
    Plan plain = new Plan(id, schema, options, 0);
    obstacle =
        options.incremental ? IncrementPolicy.obstacle(store, base, plain) : Optional.empty();
    if (options.incremental && obstacle.isEmpty()) {
      plan = new Plan(Names.newWriteId(baseVersion), schema, options, baseVersion);
      incremental =
          Optional.of(new IncrementalRebuild(store, base.orElseThrow(), id, plan, options));
    } else {
      plan = plain;
      incremental = Optional.empty();
    }
    publication = new Publication(store, id, schema, options, tableId);
    replayed = head.filter(h -> publication.isReplay(h.version())).map(h -> h.manifest().commit());
    if (replayed.isEmpty()) {
      publication.checkEarly(base);
    }
  }

  /**
   * Refuses at once what could not be committed: a schema that does not suit the table, a batch
   * that its stream has skipped, and, unless the write is only to be staged, a hold and a store
   * with no safe swap.
   */
  public static Write begin(Store store, Schema schema, WriteOptions options) {
    Write write = new Catalog(store).withHead(head -> new Write(store, schema, options, head));
    if (options.publish && !write.isReplay()) {
      new CommitLoop(store).checkStore();
    }
    return write;
  }

  /** The id by which the write can be read while it is staged, and found in the history. */
  public String id() {
    return id;
  }

  /** The version that was current when the write began, or 0 if there was no table. */
  public long baseVersion() {
    return baseVersion;
  }

  /**
   * The last version that had changed the table's rows when the write began, or 0 if there was no
   * table. A rebuild conflicts only with later changes, so one that is made from a version older
   * than this would undo some.
   */
  public long rowsVersion() {
    return rowsVersion;
  }

  /** Whether the stream has committed this batch already, so that nothing need be written. */
  public boolean isReplay() {
    return replayed.isPresent();
  }

  /**
   * Whether the batch was taken for a replay, by {@link #begin} or {@link #finish}, although the
   * versions that could confirm it have expired. If the stream skipped it, its rows are not in the
   * table.
   */
  public boolean isUnconfirmed() {
    return publication.isUnconfirmed();
  }

  /** What an incremental rebuild found and wrote, once {@link #finish} has staged it. */
  public Optional<Increment> increment() {
    return increment;
  }

  public Plan plan() {
    return plan;
  }

  /**
   * Stages the parts as one layer, and commits it. A partition with no part is empty. By range, a
   * part's partition keys must all be above those of the parts with lower numbers. After a {@code
   * CONFLICT} the write stays staged, unless it is a stream's or has expired. If this process
   * cannot see all the parts' files, the write is aborted as {@code CORRUPT}. An incremental
   * rebuild first has its workers find the old rows that no part has reached, and merge any layers.
   *
   * @return the commit; for a replay the current one; and none if the write was only to be staged
   */
  public Optional<Commit> finish(Collection<Part> parts) {
    if (staged || aborted) {
      throw Errors.of(CLOSED, "the write %s has already finished or been aborted", id());
    }
    if (replayed.isPresent()) {
      abort(parts);
      return replayed;
    }
    Finished finished;
    if (incremental.isPresent()) {
      finished = finishIncremental(parts);
    } else {
      Arrangement files = Arrangement.of(plan, parts);
      Increment uncompared =
          obstacle.map(why -> new Increment(false, 0, 0, 0, 0, files.bytes(), why)).orElse(null);
      try {
        finished =
            Finished.of(
                WrittenFiles.check(store, files.index(tableId, options, uncompared)), files);
      } catch (CisternException e) {
        return Optional.of(replayOrThrow(parts, e));
      }
    }
    RangeIndex index = finished.index();
    byte[] encoded = index.encode();
    try {
      catalog.head().map(Head::manifest).ifPresent(publication::checkBeforeStaging);
    } catch (CisternException e) {
      if (e.reason() == CONFLICT) {
        abort(parts);
      }
      throw e;
    }
    staged = true;
    Reference stored = catalog.create(Names.rangeIndex(id()), encoded);
    increment = Optional.ofNullable(index.write().increment());
    if (!options.publish) {
      return Optional.empty();
    }
    Manifest.Layer layer = Manifest.Layer.of(index, stored);
    Commit commit;
    try (Turn turn = new Turn(store)) {
      commit = commit(turn, finished, layer);
    } catch (CisternException e) {
      if (e.reason() == COMMIT_UNKNOWN) {
        throw e;
      } else if (index.unpublishable()) {
        withdraw(parts);
        throw e;
      }
      throw e.at("the write " + id() + " is staged, but was not published");
    }
    if (index.unpublishable() && !commit.writeId().equals(id())) {
      withdraw(parts);
    }
    return Optional.of(commit);
  }

  /** Gives up the whole write, and deletes these parts' files, unless it has been staged. */
  public void abort(Collection<Part> parts) {
    if (!staged) {
      aborted = true;
      incremental.ifPresent(IncrementalRebuild::discard);
      catalog.discard(parts.stream().flatMap(part -> part.paths(plan.writeId)).toList());
    }
  }

  /** It cannot be tried again, since it may have stored the difference's range index. */
  private Finished finishIncremental(Collection<Part> parts) {
    try {
      return incremental.orElseThrow().finish(parts);
    } catch (CisternException e) {
      abort(parts);
      throw e;
    }
  }

  /** A batch that another process has committed meanwhile has no need of its lost files. */
  private Commit replayOrThrow(Collection<Part> parts, CisternException failedCheck) {
    if (failedCheck.reason() == STORE) {
      throw failedCheck;
    }
    abort(parts);
    Head head =
        catalog
            .head()
            .filter(h -> publication.isReplay(h.version()))
            .orElseThrow(() -> failedCheck);
    return head.manifest().commit();
  }

  private Commit commit(Turn turn, Finished finished, Manifest.Layer layer) {
    int doubts = 0;
    for (int merges = 0; ; merges++) {
      try {
        return new CommitLoop(store).commit(turn, base -> publication.over(base, finished, layer));
      } catch (Publication.NoRoom full) {
        if (merges > 0) {
          // Another writer has taken the room, and would again.
          turn.await(options.operation);
        }
        try {
          Compaction.run(store, Policy.MAKE_ROOM, options.workersFor(store), turn);
        } catch (CisternException e) {
          // Whatever has refused the merge, or left it in doubt, the next attempt finds out.
          boolean inDoubt = e.reason() == COMMIT_UNKNOWN;
          if (inDoubt ? ++doubts == MOST_DOUBTS : e.reason() != CONFLICT) {
            throw new CisternException(
                inDoubt ? STORE : e.reason(),
                "the table is at its limit of "
                    + Limits.LAYERS
                    + " layers, and merging two failed: "
                    + e.getMessage(),
                e);
          }
        }
      }
    }
  }

  /** Removes a write that only this process could have committed, and surely has not. */
  private void withdraw(Collection<Part> parts) {
    staged = !catalog.discard(List.of(Names.rangeIndex(id())));
    abort(parts);
  }
}
