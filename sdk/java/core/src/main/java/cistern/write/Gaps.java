package cistern.write;

import cistern.internal.Parallel;
import cistern.internal.format.DataFile;
import cistern.internal.key.Keys;
import cistern.read.Query;
import cistern.read.Slices;
import cistern.read.Snapshot;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * The keys for which no {@link Comparison} has answered: hashed partitions with no new rows or, by
 * range, whatever is before, between and after the parts. The old rows there are all gone.
 */
final class Gaps {
  private record Gap(int partition, Query query) {}

  private Gaps() {}

  /** Divides the table's rows that are in the gaps of a rebuild, whose files are in order. */
  static List<Slices.Slice> slices(Snapshot table, Arrangement rebuild, long targetBytes) {
    Plan plan = rebuild.plan();
    List<Gap> gaps =
        plan.isByRange()
            ? betweenParts(plan.check().keys, rebuild.files())
            : emptyPartitions(plan.layout.partitions(), rebuild.files());
    return Parallel.map(
            gaps, gap -> table.slices(plan.layout, gap.partition, gap.query, targetBytes))
        .stream()
        .flatMap(List::stream)
        .toList();
  }

  private static List<Gap> betweenParts(Keys keys, List<DataFile> files) {
    List<Gap> gaps = new ArrayList<>();
    Query rest = Query.all();
    int partition = -1;
    for (DataFile file : files) {
      if (file.partition() != partition) {
        gaps.add(new Gap(0, rest.to(keys.values(file.first()))));
      }
      partition = file.partition();
      rest = Query.all().after(keys.values(file.last()));
    }
    gaps.add(new Gap(0, rest));
    return gaps;
  }

  private static List<Gap> emptyPartitions(int partitions, List<DataFile> files) {
    BitSet empty = new BitSet();
    empty.set(0, partitions);
    files.forEach(file -> empty.clear(file.partition()));
    return empty.stream().mapToObj(partition -> new Gap(partition, Query.all())).toList();
  }
}
