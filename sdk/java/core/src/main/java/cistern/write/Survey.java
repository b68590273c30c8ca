package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Store;
import cistern.read.Query;
import cistern.read.Snapshot;
import cistern.read.Split;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Reads as little of a version as it takes to count some rows, and find a value in some columns.
 */
final class Survey {
  /** How many times over the splits may read the table, if its layers are divided differently. */
  private static final int MOST_REREADS = 8;

  private Survey() {}

  /** The count is exact if it is below {@code enoughRows}. */
  static SurveyTask.Result run(
      Store store, long version, long enoughRows, List<String> columns, Workers workers) {
    try (Snapshot table = Snapshot.open(store, String.valueOf(version))) {
      List<Split> splits = splits(table.select(columns), workers.taskBytes());
      int atOnce = Math.max(1, workers.tasksAtOnce());
      long rows = 0;
      Set<String> withValues = new HashSet<>();
      for (int from = 0; from < splits.size(); from += atOnce) {
        long wanted = enoughRows - rows;
        List<String> sought = columns.stream().filter(name -> !withValues.contains(name)).toList();
        if (wanted <= 0 && sought.isEmpty()) {
          break;
        }
        List<SurveyTask> tasks =
            splits.subList(from, Math.min(from + atOnce, splits.size())).stream()
                .map(split -> new SurveyTask(split, wanted, sought))
                .toList();
        for (SurveyTask.Result result : runAll(store, tasks, workers)) {
          rows += result.rows();
          withValues.addAll(result.withValues());
        }
      }
      return new SurveyTask.Result(rows, withValues);
    }
  }

  /** A task with no result would let its rows be lost. */
  private static List<SurveyTask.Result> runAll(
      Store store, List<SurveyTask> tasks, Workers workers) {
    List<SurveyTask.Result> results = workers.survey(store, tasks);
    if (results.size() != tasks.size()) {
      throw invalid("the workers must give one result for each of %d tasks", tasks.size());
    }
    return results;
  }

  /** Each split reads all of a layer that is divided otherwise, so then fewer are cheaper. */
  private static List<Split> splits(Snapshot table, long taskBytes) {
    for (long target = taskBytes; ; target *= 4) {
      List<Split> splits = table.splits(List.of(Query.all()), target);
      long bytes = splits.stream().mapToLong(Split::bytes).sum();
      if (target >= table.bytes() || bytes <= MOST_REREADS * table.bytes()) {
        return splits;
      }
    }
  }
}
