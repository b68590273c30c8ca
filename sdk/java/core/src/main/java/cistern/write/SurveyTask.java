package cistern.write;

import cistern.Store;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Split;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/** One share of what a guard reads of the table that a rebuild is to replace. It writes nothing. */
public final class SurveyTask implements Serializable {
  private static final long serialVersionUID = 1;

  /** How many rows were read, and the columns in which one of them had a value. */
  public record Result(long rows, Set<String> withValues) implements Serializable {}

  private final Split split;
  private final long enoughRows;
  private final String[] sought;

  SurveyTask(Split split, long enoughRows, List<String> sought) {
    this.split = split;
    this.enoughRows = enoughRows;
    this.sought = sought.toArray(String[]::new);
  }

  /** Stops once it has enough rows, and a value in each column. */
  public Result run(Store store) {
    List<String> onlyNull = new ArrayList<>(List.of(sought));
    long count = 0;
    try (Scan scan = split.open(store)) {
      Iterator<Row> rows = scan.iterator();
      while ((count < enoughRows || !onlyNull.isEmpty()) && rows.hasNext()) {
        Row row = rows.next();
        onlyNull.removeIf(column -> !row.isNull(column));
        count++;
      }
    }
    Set<String> withValues = new HashSet<>(List.of(sought));
    onlyNull.forEach(withValues::remove);
    return new Result(count, withValues);
  }
}
