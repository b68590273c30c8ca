package cistern.internal.catalog;

import static cistern.CisternException.Reason.COMMIT_UNKNOWN;

import cistern.CisternException;
import cistern.Commit;
import cistern.Operation;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Micros;
import cistern.internal.Parallel;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Pointer;
import cistern.internal.format.Reference;
import cistern.internal.format.Requirements;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The one way to commit: SPEC.md, section 10.1. */
public final class CommitLoop {
  private static final int SENDS = 10;
  private static final int RECENT_WRITES = 128;

  private final Store store;
  private final Catalog catalog;

  public CommitLoop(Store store) {
    this.store = store;
    catalog = new Catalog(store);
  }

  /** Refuses, before any data is written, a store that could not commit it safely. */
  public void checkStore() {
    try {
      store.checkSwap();
    } catch (IOException e) {
      throw Errors.store("checking that " + store + " can commit", e);
    }
  }

  /** Commits what the operation makes of the current version, which is empty at version 0. */
  public Commit commit(Turn turn, Function<Optional<Version>, Change> operation) {
    record Attempt(Optional<Head> base, Change change) {}
    for (Start start = start(turn); ; start = new Start(catalog.pointer(), false)) {
      Attempt attempt =
          catalog.withHead(
              start.pointer,
              base -> {
                base.ifPresent(
                    head -> Requirements.checkFeatures(head.manifest().writerFeatures(), "write"));
                return new Attempt(base, operation.apply(base.map(Head::version)));
              });
      if (attempt.change instanceof Change.Done done) {
        return done.commit();
      }
      Head base = attempt.base.orElse(null);
      Manifest manifest = successor(base, (Change.Next) attempt.change);
      if (!start.mustWait) {
        Reference ours = catalog.create(Names.newManifest(manifest.version()), manifest.encode());
        if (swap(base, new Version(ours, manifest))) {
          return manifest.commit();
        }
        catalog.discard(List.of(ours.path()));
      }
      turn.await(manifest.commit().operation());
    }
  }

  private record Start(Optional<byte[]> pointer, boolean mustWait) {}

  /** Reads the pointer and the marker in one round trip. */
  private Start start(Turn turn) {
    List<Supplier<Start>> reads =
        List.of(
            () -> new Start(catalog.pointer(), false),
            () -> new Start(Optional.empty(), turn.isAnothers()));
    List<Start> found = Parallel.map(reads, Supplier::get);
    return new Start(found.get(0).pointer, found.get(1).mustWait);
  }

  /** Refuses a write whose files collection may have deleted. */
  public static void checkUnexpired(String writeId, Manifest base) {
    if (Names.versionOfWrite(writeId) < base.watermark()) {
      throw Errors.conflict(
          "the write %s has expired: the table has been collected since it began", writeId);
    }
  }

  private static Manifest successor(@Nullable Head head, Change.Next next) {
    Manifest base = head == null ? null : head.manifest();
    Commit source = next.source();
    if (base != null) {
      checkUnexpired(source.writeId(), base);
    }
    long version = base == null ? 1 : base.version() + 1;
    List<Reference> ancestors = new ArrayList<>();
    if (head != null) {
      List<Long> wanted = Manifest.ancestorsOf(version);
      ancestors.add(head.version().reference());
      head.manifest().ancestors().stream()
          .filter(older -> wanted.contains(Names.versionOfManifest(older.path())))
          .forEach(ancestors::add);
    }
    Map<String, String> metadata = new HashMap<>();
    if (base != null && source.operation() != Operation.REBUILD) {
      metadata.putAll(base.commit().metadata());
    }
    metadata.putAll(source.metadata());
    return new Manifest(
        List.of(),
        base == null ? Names.random() : base.tableId(),
        new Commit(
            version,
            source.writeId(),
            source.operation(),
            Micros.now(),
            metadata,
            source.increment()),
        next.schema(),
        next.layers(),
        ancestors,
        next.rowsVersion(),
        next.resetVersion(),
        /* restoredVersion= */ 0,
        base == null ? 1 : base.oldestVersion(),
        base == null ? 0 : base.watermark(),
        base != null && base.held(),
        next.streams(),
        base == null ? 0 : base.forgetVersion(),
        next.written(),
        base == null ? List.of() : recentWritesAfter(base));
  }

  private static List<Long> recentWritesAfter(Manifest base) {
    return Stream.concat(
            Stream.of(Manifest.crcOf(base.commit().writeId())), base.recentWrites().stream())
        .limit(RECENT_WRITES)
        .toList();
  }

  /** True if our manifest follows the base, and false if another surely does. */
  private boolean swap(@Nullable Head base, Version ours) {
    byte[] expected = base == null ? null : base.pointer();
    byte[] replacement = Pointer.encode(ours.reference(), ours.manifest().layers());
    Exception trouble = null;
    for (int sent = 0; sent < SENDS; sent++) {
      try {
        if (store.swapPointer(expected, replacement)) {
          return true;
        }
      } catch (Store.UnchangedException e) {
        if (sent == 0) {
          catalog.discard(List.of(ours.reference().path()));
          throw Errors.store("swapping the pointer of " + store, e);
        }
        trouble = e;
      } catch (Store.NotDurableException e) {
        // The pointer would show the commit, and a crash could still undo it.
        trouble = e;
        break;
      } catch (IOException | RuntimeException e) {
        trouble = e;
      }
      try {
        Optional<Reference> winner = catalog.withHead(head -> following(base, ours, head));
        if (winner.isPresent()) {
          return winner.get().equals(ours.reference());
        }
      } catch (RuntimeException e) {
        trouble = e;
        if (e instanceof CisternException known
            && known.reason() != CisternException.Reason.STORE) {
          break;
        }
      }
      if (!Backoff.pause(4L << sent)) {
        break;
      }
    }
    Commit commit = ours.manifest().commit();
    throw new CisternException(
        COMMIT_UNKNOWN,
        "the write %s may or may not have become version %d of %s, so look for it in the history: %s"
            .formatted(
                commit.writeId(),
                commit.version(),
                store,
                trouble == null ? "the swap was refused or interrupted" : trouble),
        trouble);
  }

  /** The manifest that follows the base, or none if the pointer has not moved yet. */
  private Optional<Reference> following(@Nullable Head base, Version ours, Optional<Head> now) {
    if (Arrays.equals(now.map(Head::pointer).orElse(null), base == null ? null : base.pointer())) {
      return Optional.empty();
    }
    if (now.isEmpty()
        || base != null && !now.get().manifest().tableId().equals(base.manifest().tableId())) {
      throw Errors.conflict("the table was removed or replaced");
    }
    return Optional.of(
        catalog.retained(now.get().version(), ours.manifest().version()).reference());
  }
}
