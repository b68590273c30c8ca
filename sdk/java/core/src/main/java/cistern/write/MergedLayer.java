package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Operation;
import cistern.Schema;
import cistern.Store;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.read.Slices;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A layer that {@link Workers} write from the records of others. */
final class MergedLayer {
  private final Store store;
  private final Catalog catalog;
  private final Plan plan;
  private final List<Part> parts = new ArrayList<>();
  private Manifest.@Nullable Layer written;

  MergedLayer(Store store, Plan plan) {
    this.store = store;
    this.plan = plan;
    catalog = new Catalog(store);
  }

  String writeId() {
    return plan.writeId;
  }

  Schema schema() {
    return plan.schema;
  }

  /** Takes in parts that are written already, and that overlap no slice. */
  void add(Collection<Part> others) {
    parts.addAll(others);
  }

  void write(List<Slices.Slice> slices, MergeTask.Mode mode, Workers workers) {
    if (slices.isEmpty()) {
      return;
    }
    List<Integer> numbers = IntStream.range(0, slices.size()).boxed().toList();
    List<Integer> done = new ArrayList<>();
    workers.run(
        numbers.stream().map(i -> new MergeTask(i, plan, slices.get(i), mode)).toList(),
        result -> {
          parts.add(result.part());
          done.add(result.task());
        });
    // A task with no result would lose its rows.
    if (!done.stream().sorted().toList().equals(numbers)
        || !parts.stream().allMatch(part -> part.writeId.equals(plan.writeId))) {
      throw invalid(
          "the workers must give one result for each of a merge's %d tasks", slices.size());
    }
  }

  Arrangement arrangement() {
    return Arrangement.ofMerge(plan, parts);
  }

  /** Stores its range index, as a write that nobody else may publish. */
  void store(String tableId, Operation operation) {
    RangeIndex index = arrangement().unpublishableIndex(tableId, operation);
    byte[] encoded = WrittenFiles.check(store, index).encode();
    written = Manifest.Layer.of(index, catalog.create(Names.rangeIndex(plan.writeId), encoded));
  }

  Manifest.Layer layer() {
    return Objects.requireNonNull(written);
  }

  /** The range index goes first, so that nothing can be opened and not read. */
  void discard() {
    if (catalog.discard(List.of(Names.rangeIndex(plan.writeId)))) {
      catalog.discard(parts.stream().flatMap(part -> part.paths(plan.writeId)).toList());
    }
  }
}
