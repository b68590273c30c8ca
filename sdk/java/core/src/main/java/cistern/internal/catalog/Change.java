package cistern.internal.catalog;

import cistern.Commit;
import cistern.Schema;
import cistern.internal.format.Manifest;
import java.util.List;
import java.util.Map;

/** What an operation makes of a base. The commit loop carries the rest of the base forward. */
public sealed interface Change {
  /** There is nothing to commit, and this is the result. */
  record Done(Commit commit) implements Change {}

  /** The next version, from the write that {@code source} describes. */
  record Next(
      Commit source,
      Schema schema,
      List<Manifest.Layer> layers,
      long rowsVersion,
      long resetVersion,
      Map<String, Long> streams,
      long written)
      implements Change {}
}
