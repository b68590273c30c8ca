package cistern;

import java.io.Serializable;

/**
 * What an incremental rebuild found, and what it wrote.
 *
 * @param compared whether the rows were compared with the table's. If not, the four counts are 0
 * @param bytes of the data files that it brought to the table
 * @param fullReason why it wrote every row, in words; empty if it wrote only the difference
 */
public record Increment(
    boolean compared,
    long added,
    long changed,
    long removed,
    long unchanged,
    long bytes,
    String fullReason)
    implements Serializable {
  /** A sentence for a log. */
  @Override
  public String toString() {
    String counts =
        "%s added, %s changed, %s removed, %s unchanged; "
            .formatted(added, changed, removed, unchanged);
    return (compared ? counts : "") + "wrote " + written();
  }

  private String written() {
    if (!fullReason.isEmpty()) {
      return "every row, " + bytes + " bytes, since " + fullReason;
    }
    return bytes == 0 ? "no data file" : "only the difference, " + bytes + " bytes";
  }
}
