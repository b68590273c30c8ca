package cistern.internal.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import cistern.CisternException;
import cistern.Operation;
import com.google.gson.JsonObject;
import java.util.Locale;

/** The object by which a commit asks other writers to give way: SPEC.md, section 10.11. */
public final class Marker {
  public static final String PATH = "turn.json";
  public static final long LEAST_LEASE_MILLIS = 3_000;
  public static final long MOST_LEASE_MILLIS = 30_000;

  private Marker() {}

  /** A marker whose bytes no other has. */
  public static byte[] create(Operation operation, long leaseMillis) {
    JsonObject marker = new JsonObject();
    marker.addProperty("id", Names.random());
    marker.addProperty("operation", operation.name().toLowerCase(Locale.ROOT));
    marker.addProperty("lease_ms", withinBounds(leaseMillis));
    return (marker + "\n").getBytes(UTF_8);
  }

  /** How long to respect a marker. A malformed one, as a crash may leave, has the least lease. */
  public static long leaseMillis(byte[] marker) {
    try {
      return withinBounds(Pointer.number(Pointer.object(marker), "lease_ms", Long.MAX_VALUE));
    } catch (CisternException e) {
      return LEAST_LEASE_MILLIS;
    }
  }

  private static long withinBounds(long leaseMillis) {
    return Math.min(Math.max(leaseMillis, LEAST_LEASE_MILLIS), MOST_LEASE_MILLIS);
  }
}
