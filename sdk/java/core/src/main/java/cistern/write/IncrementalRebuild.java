package cistern.write;

import cistern.Increment;
import cistern.Operation;
import cistern.Store;
import cistern.internal.Parallel;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.Overlay;
import cistern.internal.format.RangeIndex;
import cistern.read.Query;
import cistern.read.Slices;
import cistern.read.Snapshot;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Makes the parts of a rebuild that has compared its rows into what is staged: SPEC.md, section
 * 10.12. The table and the difference together have every new row, so even to write them all takes
 * only a merge, and no second pass over the input.
 */
final class IncrementalRebuild {
  private final Store store;
  private final Manifest base;
  private final String writeId;
  private final Plan plan;
  private final WriteOptions options;
  private final Workers workers;

  /** The layers that it has begun, and not yet deleted. */
  private final List<MergedLayer> written = new ArrayList<>();

  /** The plan is that of the difference, whose id is not the rebuild's. */
  IncrementalRebuild(Store store, Manifest base, String writeId, Plan plan, WriteOptions options) {
    this.store = store;
    this.base = base;
    this.writeId = writeId;
    this.plan = plan;
    this.options = options;
    workers = options.workersFor(store);
  }

  Finished finish(Collection<Part> parts) {
    Arrangement whole = Arrangement.of(plan, parts.stream().map(Part::whole).toList());
    try (Snapshot table = Snapshot.open(store, String.valueOf(base.version()))) {
      MergedLayer difference = begin(plan.writeId);
      difference.add(parts);
      difference.write(
          Gaps.slices(table, whole, workers.taskBytes()), MergeTask.Mode.MAKE_DEAD, workers);
      Counts counts = Counts.of(parts, difference.arrangement().dead());
      if (difference.arrangement().files().isEmpty()) {
        return Finished.of(overlay(counts, Optional.empty(), 0), whole);
      }
      difference.store(base.tableId(), Operation.APPEND);
      Snapshot next = table.under(difference.writeId());
      return Finished.of(settle(next, difference, counts, whole.bytes()), whole);
    }
  }

  /** Deletes all that it has written. Nothing may have been staged. */
  void discard() {
    discardAllBut(List.of());
  }

  /** Keeps the difference, or merges it with some or all of the layers below it. */
  private RangeIndex settle(Snapshot next, MergedLayer first, Counts counts, long freshBytes) {
    if (counts.unchanged == 0) {
      return everyRow(next, counts, "no row was unchanged");
    }
    Stream<Manifest.Layer> layers = Stream.concat(base.layers().stream(), Stream.of(first.layer()));
    IncrementPolicy policy =
        new IncrementPolicy(layers.map(Manifest.Layer::bytes).toList(), freshBytes);
    int merged = policy.layersToMerge();
    MergedLayer difference = first;
    if (merged > 0) {
      difference = begin(Names.newWriteId(base.version()));
      Snapshot span = next.records(next.layers() - 1 - merged, next.layers());
      difference.write(slices(span), MergeTask.Mode.KEEP_DEAD, workers);
      difference.store(base.tableId(), Operation.APPEND);
    }
    if (!policy.accepts(merged, difference.layer().bytes())) {
      return everyRow(next, counts, "the table would be over 1.5 times a fresh build's size");
    }
    discardAllBut(List.of(difference));
    return overlay(counts, Optional.of(difference.layer()), merged);
  }

  private RangeIndex overlay(Counts counts, Optional<Manifest.Layer> difference, int merged) {
    Increment increment = counts.toIncrement(difference.map(Manifest.Layer::bytes).orElse(0L), "");
    return Arrangement.ofMerge(plan.merging(writeId), List.of())
        .index(base.tableId(), options, increment)
        .withOverlay(new Overlay(base.layers(), difference, merged));
  }

  private RangeIndex everyRow(Snapshot next, Counts counts, String reason) {
    MergedLayer all = begin(writeId);
    all.write(slices(next), MergeTask.Mode.DROP_DEAD, workers);
    discardAllBut(List.of(all));
    Arrangement files = all.arrangement();
    Increment increment = counts.toIncrement(files.bytes(), reason);
    return WrittenFiles.check(store, files.index(base.tableId(), options, increment));
  }

  private List<Slices.Slice> slices(Snapshot span) {
    long taskBytes = workers.taskBytes();
    List<Integer> partitions =
        IntStream.range(0, plan.isByRange() ? 1 : plan.layout.partitions()).boxed().toList();
    return Parallel.map(
            partitions, partition -> span.slices(plan.layout, partition, Query.all(), taskBytes))
        .stream()
        .flatMap(List::stream)
        .toList();
  }

  private MergedLayer begin(String id) {
    MergedLayer layer = new MergedLayer(store, plan.merging(id));
    written.add(layer);
    return layer;
  }

  private void discardAllBut(List<MergedLayer> kept) {
    written.stream().filter(layer -> !kept.contains(layer)).forEach(MergedLayer::discard);
    written.retainAll(kept);
  }

  private record Counts(long added, long changed, long removed, long unchanged) {
    static Counts of(Collection<Part> parts, long removed) {
      long added = parts.stream().mapToLong(part -> part.compared().added()).sum();
      long changed = parts.stream().mapToLong(part -> part.compared().changed()).sum();
      long rows = parts.stream().mapToLong(part -> part.whole().rows()).sum();
      return new Counts(added, changed, removed, rows - added - changed);
    }

    Increment toIncrement(long bytes, String fullReason) {
      return new Increment(true, added, changed, removed, unchanged, bytes, fullReason);
    }
  }
}
