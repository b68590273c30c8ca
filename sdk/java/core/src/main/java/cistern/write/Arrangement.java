package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Commit;
import cistern.Increment;
import cistern.Layout;
import cistern.Operation;
import cistern.Partitioner;
import cistern.cell.Cells;
import cistern.internal.Micros;
import cistern.internal.format.DataFile;
import cistern.internal.format.RangeIndex;
import cistern.internal.key.Keys;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A write's files in order, and the bounds between its partitions if they are by range. */
record Arrangement(Plan plan, Collection<Part> parts, List<DataFile> files, List<Cells> bounds) {
  /** Takes at most one part for each partition, in any order. */
  static Arrangement of(Plan plan, Collection<Part> parts) {
    List<DataFile> files = new ArrayList<>();
    List<Cells> bounds = new ArrayList<>();
    int previous = -1;
    for (Part part : parts.stream().sorted(Comparator.comparingInt(Part::partition)).toList()) {
      if (!part.writeId.equals(plan.writeId)) {
        throw invalid("a part is of the write %s, not %s", part.writeId, plan.writeId);
      } else if (part.partition() == previous) {
        throw invalid("there are two parts for partition %d: choose one attempt", previous);
      }
      previous = part.partition();
      if (!plan.isByRange()) {
        files.addAll(part.files());
      } else if (!part.files().isEmpty()) {
        // There may be no key that could bound an empty partition, so those are left out.
        if (!files.isEmpty()) {
          bounds.add(boundBetween(plan.check().keys, files.get(files.size() - 1), part));
        }
        part.files().forEach(file -> files.add(file.inPartition(bounds.size())));
      }
    }
    return new Arrangement(plan, parts, files, bounds);
  }

  /** Takes parts that do not overlap, in any order. By range, they all go in one partition. */
  static Arrangement ofMerge(Plan plan, List<Part> parts) {
    List<DataFile> files =
        parts.stream()
            .flatMap(part -> part.files().stream())
            .map(file -> plan.isByRange() ? file.inPartition(0) : file)
            .sorted(
                Comparator.comparingInt(DataFile::partition)
                    .thenComparing(DataFile::first, plan.check().keys::compare))
            .toList();
    return new Arrangement(plan, parts, files, List.of());
  }

  /** The range index of a user's write. */
  RangeIndex index(String tableId, WriteOptions options, @Nullable Increment increment) {
    Commit write =
        new Commit(
            0,
            plan.writeId,
            options.operation,
            Micros.now(),
            options.metadataWithEdition(),
            increment);
    return index(tableId, write, options.stream != null, options.expected);
  }

  private RangeIndex index(
      String tableId, Commit write, boolean unpublishable, Map<String, String> expected) {
    Layout layout = plan.layout;
    if (plan.isByRange()) {
      layout =
          new Layout(
              Partitioner.RANGE, bounds.size() + 1, layout.compression(), layout.blockSize());
    }
    return new RangeIndex(
        List.of(),
        tableId,
        write,
        plan.schema,
        layout,
        bounds,
        files,
        unpublishable,
        valueCounts(),
        expected,
        null,
        Map.of());
  }

  /** The range index of a layer that is only part of some other commit. */
  RangeIndex unpublishableIndex(String tableId, Operation operation) {
    return index(
        tableId, new Commit(0, plan.writeId, operation, Micros.now(), Map.of()), true, Map.of());
  }

  /** Dead keys are left out. */
  long rows() {
    return files.stream().mapToLong(DataFile::rows).sum() - dead();
  }

  long dead() {
    return files.stream().mapToLong(DataFile::dead).sum();
  }

  long bytes() {
    return files.stream().mapToLong(DataFile::size).sum();
  }

  List<Long> valueCounts() {
    return IntStream.range(0, plan.schema.columns().size())
        .mapToObj(column -> parts.stream().mapToLong(part -> part.valueCount(column)).sum())
        .toList();
  }

  private static Cells boundBetween(Keys keys, DataFile below, Part above) {
    Cells first = above.files().get(0).first();
    if (keys.compare(below.last(), first, keys.partitionKey()) >= 0) {
      throw invalid(
          "partition %d starts with the key %s, and its partition key is not above that of %s,"
              + " which ends the partition before",
          above.partition(), keys.describe(first), keys.describe(below.last()));
    }
    return keys.prefix(below.last(), keys.partitionKey());
  }
}
