package cistern.read;

import static cistern.CisternException.Reason.CLOSED;
import static cistern.internal.Errors.invalid;

import cistern.Column;
import cistern.Commit;
import cistern.Key;
import cistern.Layout;
import cistern.Operation;
import cistern.Schema;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Schemas;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * One version of a table, for any number of threads. It never moves to another, as a {@link Table}
 * does. Every failure is a {@link cistern.CisternException}, and none is taken for an absent key.
 *
 * <p>If a mapped file is cut short, or its disk fails, no wrong row is returned, but the JVM may
 * also throw its own {@link InternalError} in the thread that read it.
 */
public final class Snapshot implements AutoCloseable {
  /** What a snapshot shares with those that are made from it. */
  private record Shared(
      Store store, Contents contents, Loader loader, AtomicBoolean closed, Runnable onClose) {}

  private final Shared shared;
  private final Schema schema;
  private final View view;

  private Snapshot(Shared shared, View view) {
    this.shared = shared;
    this.view = view;
    schema = shared.contents.schema();
  }

  /** Opens the current version, in two round trips, or three if its pointer has no hints. */
  public static Snapshot open(Store store) {
    Catalog.Layers current = new Catalog(store).currentLayers();
    return plain(store, Contents.of(current.manifest(), current.indexes()));
  }

  /**
   * Opens a retained version by its number or as {@code edition=NAME}, or a staged write by its id.
   * A write is read by itself, but an incremental rebuild as the whole table that it would make.
   */
  public static Snapshot open(Store store, String version) {
    return plain(store, Contents.named(store, version));
  }

  private static Snapshot plain(Store store, Contents contents) {
    Source source = Source.plain(store, true);
    List<OpenLayer> layers =
        contents.indexes().stream().map(index -> OpenLayer.of(source, index)).toList();
    return of(store, contents, layers, source.loader());
  }

  static Snapshot of(Store store, Contents contents, List<OpenLayer> layers, Loader loader) {
    Schema schema = contents.schema();
    View view = new View(new Keys(schema), layers, schema.columns(), false);
    return new Snapshot(new Shared(store, contents, loader, new AtomicBoolean(), () -> {}), view);
  }

  /** The same rows in a snapshot that is closed by itself, and then runs {@code onClose} once. */
  Snapshot lend(Runnable onClose) {
    return new Snapshot(
        new Shared(shared.store, shared.contents, shared.loader, new AtomicBoolean(), onClose),
        view);
  }

  public Commit commit() {
    return shared.contents.commit();
  }

  /** Whether the table is held, so that only a rollback may change its rows. */
  public boolean isHeld() {
    return shared.contents.held();
  }

  /** The number of the last batch that a stream has committed, if it has committed any. */
  public Optional<Long> lastBatch(String stream) {
    return Optional.ofNullable(shared.contents.streams().get(stream));
  }

  /** The table's whole schema, whatever has been selected. */
  public Schema schema() {
    return schema;
  }

  /** That of the oldest layer. */
  public Layout layout() {
    return view.layers.get(0).layer.layout();
  }

  public int layers() {
    return view.layers.size();
  }

  /** The rows stored in all layers, with any that newer layers hide. */
  public long rows() {
    return view.layers.stream()
        .flatMap(open -> open.layer.files().stream())
        .mapToLong(file -> file.rows() - file.dead())
        .sum();
  }

  /** The size of the data files. */
  public long bytes() {
    return view.layers.stream().mapToLong(open -> open.layer.bytes()).sum();
  }

  /** The same snapshot, with only these columns in its rows. Closing either closes both. */
  public Snapshot select(List<String> columns) {
    Projection all = new Projection(schema.columns());
    List<Column> chosen = columns.stream().map(all::position).map(all.columns::get).toList();
    return with(view.layers, chosen, view.yieldsDead);
  }

  /**
   * A span of the layers, counted from the oldest, by itself and with its dead keys: what it takes
   * to merge layers elsewhere. Closing either snapshot closes both.
   */
  public Snapshot records(int fromLayer, int toLayer) {
    if (fromLayer < 0 || fromLayer >= toLayer || toLayer > layers()) {
      throw invalid("%d layers have no span from %d up to %d", layers(), fromLayer, toLayer);
    }
    return with(view.layers.subList(fromLayer, toLayer), view.projection.columns, true);
  }

  /**
   * These layers under that of a finished append or delete, which must suit the schema. Closing
   * either snapshot closes both.
   */
  public Snapshot under(String writeId) {
    if (!Names.isWriteId(writeId)) {
      throw invalid("\"%s\" is not a write's id", writeId);
    }
    RangeIndex index = new Catalog(shared.store).write(writeId);
    Operation operation = index.write().operation();
    Optional<String> misfit =
        operation == Operation.APPEND || operation == Operation.DELETE
            ? Schemas.misfit(index.schema(), schema, operation == Operation.APPEND)
            : Optional.of("it is neither an append nor a delete");
    if (misfit.isPresent()) {
      throw invalid("the write %s cannot be a further layer: %s", writeId, misfit.get());
    }
    List<OpenLayer> layers = new ArrayList<>(view.layers);
    layers.add(OpenLayer.of(Source.plain(shared.store, true), index));
    return with(layers, view.projection.columns, view.yieldsDead);
  }

  public Optional<Row> get(Key key) {
    return Lookup.get(openView(), view.keys.parseWhole(key), shared.loader);
  }

  /** An answer for each key, in order. Each root, leaf and block is read once, and many at once. */
  public List<Optional<Row>> getMany(List<Key> keys) {
    Batch batch = batch(keys);
    shared.loader.finish(batch);
    return batch.rows();
  }

  Batch batch(List<Key> keys) {
    return new Batch(openView(), keys.stream().map(view.keys::parseWhole).toList(), shared.loader);
  }

  /** The rows of each query in turn, in key order. */
  public Scan scan(Query... queries) {
    return new Scan(openView(), ranges(List.of(queries)), null, true);
  }

  /** Divides the rows that {@link #scan} would yield into shares of about this many bytes. */
  public List<Split> splits(List<Query> queries, long targetBytes) {
    return Splitter.split(schema, openView(), ranges(queries), positive(targetBytes));
  }

  /** What it takes to answer long lists of queries elsewhere, with the selected columns. */
  public Lookups lookups() {
    return new Lookups(schema, openView());
  }

  /** Divides everything into shares of about this many bytes, in the order of one layer. */
  public Slices slices(long targetBytes) {
    return new Slicer(schema, openView(), positive(targetBytes)).slice();
  }

  /**
   * Divides, in key order, those of a query's rows that a hashed layout puts in one partition. By
   * range the partition is ignored, and the query alone chooses them.
   */
  public List<Slices.Slice> slices(Layout layout, int partition, Query query, long targetBytes) {
    int lane = Lanes.in(layout) == 1 ? 0 : partition;
    if (lane < 0 || lane >= layout.partitions()) {
      throw invalid("there is no partition %d of %d", partition, layout.partitions());
    } else if (!SparkHash.supports(layout.partitioner(), view.keys)) {
      throw invalid("%s cannot hash the partition key", layout.partitioner());
    }
    return new Slicer(schema, openView(), positive(targetBytes), layout)
        .slice(lane, KeyRange.of(query, view.keys));
  }

  /**
   * Refuses further calls. Those under way, and scans, go on safely: the JVM unmaps a file only
   * when nothing can reach it.
   */
  @Override
  public void close() {
    if (!shared.closed.getAndSet(true)) {
      shared.onClose.run();
    }
  }

  private Snapshot with(List<OpenLayer> layers, List<Column> columns, boolean yieldsDead) {
    return new Snapshot(shared, new View(view.keys, layers, columns, yieldsDead));
  }

  private static long positive(long targetBytes) {
    if (targetBytes < 1) {
      throw invalid("a split cannot have %d bytes", targetBytes);
    }
    return targetBytes;
  }

  private List<KeyRange> ranges(List<Query> queries) {
    return queries.stream().map(query -> KeyRange.of(query, view.keys)).toList();
  }

  private View openView() {
    if (shared.closed.get()) {
      throw Errors.of(CLOSED, "the snapshot has been closed");
    }
    return view;
  }
}
