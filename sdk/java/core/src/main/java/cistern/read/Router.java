package cistern.read;

import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.key.Keys;
import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Deals the files of a table's largest layer to tasks in turn, so that the lookups in one file meet
 * in one task. A file that is more than a task's share goes to several.
 */
public final class Router implements Serializable {
  private static final long serialVersionUID = 1;
  private static final long MIXER = 0x9e3779b97f4a7c15L;

  private final Schema schema;
  private final Layer lead;
  private final int tasks;

  /** A file has the turns from its own up to that of the next. */
  private final int[] turns;

  private transient @Nullable Keys keys;

  Router(Schema schema, Layer lead, int tasks) {
    this.schema = schema;
    this.lead = lead;
    this.tasks = tasks;
    double share = (double) lead.bytes() / tasks;
    turns = new int[lead.files().size() + 1];
    for (int i = 0; i < lead.files().size(); i++) {
      turns[i + 1] = turns[i] + (int) Math.max(1, Math.round(lead.files().get(i).size() / share));
    }
  }

  /** The task for a query that fixes at least the partition key. */
  public int taskOf(Query query) {
    if (keys == null) {
      keys = new Keys(schema);
    }
    Cells start = keys.parse(query.start.values());
    int lane = lead.laneOf(keys, start);
    int file = lead.firstFile(keys, lane, new Bound(start, false));
    if (file == lead.files().size() || lead.laneOf(lead.files().get(file)) != lane) {
      return Math.floorMod(hash(start), tasks);
    }
    return (turns[file] + Math.floorMod(hash(start), turns[file + 1] - turns[file])) % tasks;
  }

  private int hash(Cells prefix) {
    long hash = 0;
    for (int i = 0; i < prefix.size(); i++) {
      boolean integer = keys.column(i).storedAsInteger();
      hash += integer ? prefix.integer(i) : Arrays.hashCode(prefix.string(i));
      hash *= MIXER;
      hash ^= hash >>> Integer.SIZE;
    }
    return (int) (hash * MIXER >>> Integer.SIZE);
  }
}
