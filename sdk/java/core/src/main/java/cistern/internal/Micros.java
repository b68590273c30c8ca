package cistern.internal;

import java.time.Instant;
import java.time.temporal.ChronoUnit;

/** Times as the format has them: microseconds since 1970. */
public final class Micros {
  private static final long PER_SECOND = 1_000_000;

  private Micros() {}

  public static Instant now() {
    return Instant.now().truncatedTo(ChronoUnit.MICROS);
  }

  public static Instant toInstant(long micros) {
    return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
  }

  /** Throws {@link ArithmeticException} for a time that is finer, or is out of range. */
  public static long exactly(Instant time) {
    if (time.getNano() % 1000 != 0) {
      throw new ArithmeticException("finer than a microsecond");
    }
    // Counting back from the next second keeps the earliest time from overflowing on the way.
    long borrowed = time.getEpochSecond() < 0 ? 1 : 0;
    return Math.addExact(
        Math.multiplyExact(time.getEpochSecond() + borrowed, PER_SECOND),
        time.getNano() / 1000 - borrowed * PER_SECOND);
  }
}
