package cistern;

import java.io.Serializable;
import java.time.Instant;
import java.util.Map;

/**
 * One version of a table.
 *
 * @param version 1, 2, 3..., or 0 for a staged write that was opened by its id
 * @param metadata the writer's own properties
 */
public record Commit(
    long version, String writeId, Operation operation, Instant time, Map<String, String> metadata)
    implements Serializable {
  public Commit {
    metadata = Map.copyOf(metadata);
  }
}
