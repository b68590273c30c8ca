package cistern;

import cistern.internal.Edition;
import java.io.Serializable;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One version of a table.
 *
 * @param version 1, 2, 3..., or 0 for a staged write that was opened by its id
 * @param metadata the writer's own properties
 * @param increment null unless it is a rebuild that was asked to be incremental
 */
public record Commit(
    long version,
    String writeId,
    Operation operation,
    Instant time,
    Map<String, String> metadata,
    @Nullable Increment increment)
    implements Serializable {
  public Commit {
    metadata = Map.copyOf(metadata);
  }

  public Commit(
      long version,
      String writeId,
      Operation operation,
      Instant time,
      Map<String, String> metadata) {
    this(version, writeId, operation, time, metadata, null);
  }

  /** The name of the run that made it, if the rebuild that it goes back to gave one. */
  public Optional<String> edition() {
    return Optional.ofNullable(metadata.get(Edition.KEY)).filter(Edition::isName);
  }
}
