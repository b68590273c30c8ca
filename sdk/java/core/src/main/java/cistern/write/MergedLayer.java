package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Schema;
import cistern.Store;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.Manifest;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import cistern.read.Slices;
import cistern.read.Snapshot;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One write of a compaction: the newest record of each key in a span of layers. */
final class MergedLayer {
  final String writeId;
  final Schema schema;

  private final Store store;
  private final Catalog catalog;
  private final Manifest base;
  private final List<MergeTask.Result> results = new ArrayList<>();
  private Manifest.@Nullable Layer written;

  MergedLayer(Store store, Manifest base) {
    this.store = store;
    this.base = base;
    catalog = new Catalog(store);
    writeId = Names.newWriteId(base.version());
    schema = base.schema();
  }

  void write(Policy.Span span, Workers workers) {
    try (Snapshot table = Snapshot.open(store, String.valueOf(base.version()))) {
      Slices slices = table.records(span.from(), span.to()).slices(workers.taskBytes());
      WriteOptions options = WriteOptions.compact(slices.layout());
      Plan plan = new Plan(writeId, schema, options);
      List<MergeTask> tasks =
          IntStream.range(0, slices.slices().size())
              .mapToObj(i -> new MergeTask(i, plan, slices.slices().get(i), span.from() == 0))
              .toList();
      workers.run(tasks, results::add);
      RangeIndex index =
          Arrangement.ofMerge(plan, parts(tasks.size())).index(base.tableId(), options);
      byte[] encoded = WrittenFiles.check(store, index).encode();
      written = Manifest.Layer.of(index, catalog.create(Names.rangeIndex(writeId), encoded));
    }
  }

  Manifest.Layer layer() {
    return Objects.requireNonNull(written);
  }

  /** The range index goes first, so that nothing can be opened and not read. */
  void discard() {
    if (catalog.discard(List.of(Names.rangeIndex(writeId)))) {
      catalog.discard(results.stream().flatMap(result -> result.part().paths(writeId)).toList());
    }
  }

  /** A task with no result would lose its rows. */
  private List<Part> parts(int tasks) {
    results.sort(Comparator.comparingInt(MergeTask.Result::task));
    if (results.size() != tasks
        || !IntStream.range(0, tasks)
            .allMatch(
                i -> results.get(i).task() == i && results.get(i).part().writeId.equals(writeId))) {
      throw invalid("the workers must give one result for each of a merge's %d tasks", tasks);
    }
    return results.stream().map(MergeTask.Result::part).toList();
  }
}
