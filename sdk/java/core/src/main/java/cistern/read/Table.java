package cistern.read;

import cistern.CisternException;
import cistern.Commit;
import cistern.Key;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Threads;
import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A table that follows its versions and caches what it reads, for any number of threads. Open one
 * for the life of a service. Each call sees one version, and {@link #snapshot} holds one for
 * several calls. If a new version cannot be opened, the old one goes on serving.
 *
 * <p>Every failure is a {@link CisternException}, and none is taken for an absent key.
 */
public final class Table implements AutoCloseable {
  private record Selection(Served version, Snapshot snapshot) {}

  private final Follower follower;
  private final Fetcher fetcher;
  private final AsyncGets async;

  /** Null for all of them. */
  private final @Nullable List<String> columns;

  /** It is weak so that a table which is not being read keeps no old version in memory. */
  private volatile WeakReference<Selection> lastSelection = new WeakReference<>(null);

  private Table(
      Follower follower, Fetcher fetcher, AsyncGets async, @Nullable List<String> columns) {
    this.follower = follower;
    this.fetcher = fetcher;
    this.async = async;
    this.columns = columns;
  }

  public static Table open(Store store) {
    return open(store, TableOptions.defaults());
  }

  public static Table open(Store store, TableOptions options) {
    Fetcher fetcher = new Fetcher(options.fetchThreads);
    Follower follower = new Follower(store, options, fetcher);
    AsyncGets async = new AsyncGets(follower, fetcher, options.waitingKeys);
    return new Table(follower, fetcher, async, null);
  }

  /**
   * The same table, with only these columns in its rows. Closing either closes both. While it
   * serves a version that lacks one of the columns, its reads are {@code INVALID}.
   */
  public Table select(List<String> names) {
    Table selected = new Table(follower, fetcher, async, List.copyOf(names));
    selected.at(follower.current());
    return selected;
  }

  public Optional<Row> get(Key key) {
    return read(snapshot -> snapshot.get(key));
  }

  /** An answer for each key, in order, all from one version. */
  public List<Optional<Row>> getMany(List<Key> keys) {
    return read(snapshot -> snapshot.getMany(keys));
  }

  /**
   * As {@link #get}, but it never waits for the store. A hit is complete when it returns, and a
   * miss is completed by one of the table's threads. Every failure comes through the future.
   */
  public CompletableFuture<Optional<Row>> getAsync(Key key) {
    return async.get(this::at, Collections.singletonList(key), rows -> rows.get(0));
  }

  /** As {@link #getMany}, on the terms of {@link #getAsync}. To cancel it stops further fetches. */
  public CompletableFuture<List<Optional<Row>>> getManyAsync(List<Key> keys) {
    return async.get(this::at, keys, rows -> rows);
  }

  /** The rows of each query in turn, all from one version. It waits for the first of them. */
  public Scan scan(Query... queries) {
    return read(
        snapshot -> {
          Scan scan = snapshot.scan(queries);
          // Until it has a row, a scan can still start again at another version.
          scan.iterator().hasNext();
          return scan;
        });
  }

  /**
   * The version being served, with the same columns and cache, for calls that must agree. Close it,
   * so that layers which the table has since dropped give up their room.
   */
  public Snapshot snapshot() {
    while (true) {
      Served version = follower.current();
      Snapshot selected = at(version);
      if (version.hold()) {
        return selected.lend(version::release);
      }
    }
  }

  /** The version being served. */
  public Commit commit() {
    return follower.current().snapshot.commit();
  }

  /** The whole schema of the version being served, whatever has been selected. */
  public Schema schema() {
    return follower.current().snapshot.schema();
  }

  /** Moves to the current version now, unless one is pinned. If it fails, the old one stays. */
  public void refresh() {
    Threads.await(follower.refresh());
  }

  public TableStats stats() {
    return follower.stats();
  }

  /**
   * Ends the table's threads and empties its cache. Calls that are waiting for the store fail as
   * {@code CLOSED}, and so may those of its snapshots and scans. It does not close the store.
   */
  @Override
  public void close() {
    follower.close();
    fetcher.close();
    async.close();
  }

  private <T> T read(Function<Snapshot, T> call) {
    for (int attempts = 1; ; attempts++) {
      Served version = follower.current();
      try {
        return call.apply(at(version));
      } catch (CisternException e) {
        if (!Threads.await(follower.shouldRetry(version, e, attempts))) {
          throw e;
        }
      }
    }
  }

  private Snapshot at(Served version) {
    if (columns == null) {
      return version.snapshot;
    }
    Selection selection = lastSelection.get();
    if (selection == null || selection.version != version) {
      selection = new Selection(version, version.snapshot.select(columns));
      lastSelection = new WeakReference<>(selection);
    }
    return selection.snapshot;
  }
}
