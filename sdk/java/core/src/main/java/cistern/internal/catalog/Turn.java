package cistern.internal.catalog;

import static cistern.CisternException.Reason.STORE;

import cistern.CisternException;
import cistern.Operation;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.format.Marker;
import java.io.IOException;
import java.io.InputStream;
import java.lang.System.Logger.Level;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Paces the attempts of one piece of work, and claims the table's marker for them: SPEC.md, section
 * 10.11. The marker is only advice, since the swap alone decides a commit, so no failure to read,
 * write or delete it is an error. It is for one thread.
 */
public final class Turn implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger(Turn.class.getName());

  private static final int MOST_ATTEMPTS = 100;
  private static final int MARKER_BYTES = 4096;

  // All times are in milliseconds.
  private static final long MOST_PAUSED = 600_000;
  private static final long MOST_GIVING_WAY = 60_000;
  private static final long LOG_PERIOD = 5_000;
  private static final long LEAST_WINDOW = 10;
  private static final long URGENT_WINDOW = 250;
  private static final long PATIENT_WINDOW = 4_000;

  /** A marker, and when this process first knew of it. No other's clock is ever consulted. */
  private static final class Sighting {
    private final byte[] marker;
    private final long since = now();

    Sighting(byte[] marker) {
      this.marker = marker;
    }

    boolean is(byte[] other) {
      return Arrays.equals(marker, other);
    }

    long leaseLeft() {
      return Marker.leaseMillis(marker) - (now() - since);
    }
  }

  private final Store store;
  private final Catalog catalog;
  private final long began = now();
  private long resumed = began;
  private long logged = began;
  private int attempts;
  private long window;
  private long paused;
  private @Nullable Sighting claim;
  private @Nullable Sighting rival;

  public Turn(Store store) {
    this.store = store;
    catalog = new Catalog(store);
  }

  /** Whether another commit has claimed the turn. Any thread may ask while the owner waits. */
  boolean isAnothers() {
    return read().filter(marker -> claim == null || !claim.is(marker)).isPresent();
  }

  /**
   * Follows an attempt that did not land. It returns when it is time for the next, as a rule with
   * the marker claimed.
   */
  public void await(Operation operation) {
    long attemptTook = now() - resumed;
    long pausedBefore = paused;
    attempts++;
    do {
      checkPatience();
      widenWindow(operation, attemptTook);
      if (!Backoff.pause(window)) {
        throw Errors.of(STORE, "interrupted while waiting for other writers of %s", store);
      }
    } while (!tryClaim(operation, attemptTook) && paused - pausedBefore < MOST_GIVING_WAY);
    resumed = now();
  }

  private void checkPatience() {
    String sofar = "%d attempts in %d s".formatted(attempts, (now() - began) / 1000);
    if (attempts >= MOST_ATTEMPTS || paused >= MOST_PAUSED) {
      throw Errors.of(STORE, "%s is too busy: other writers got ahead of %s", store, sofar);
    }
    if (now() - logged >= LOG_PERIOD) {
      logged = now();
      LOG.log(Level.WARNING, () -> "Waiting for other writers of " + store + ": " + sofar);
    }
  }

  /** Appends and merges may be many, so they look seldom. Others look often, and so go first. */
  private void widenWindow(Operation operation, long attemptTook) {
    window = Math.max(2 * window, LEAST_WINDOW);
    if (claim == null && (operation == Operation.APPEND || operation == Operation.COMPACT)) {
      window = Math.min(Math.max(window, 2 * attemptTook), PATIENT_WINDOW);
    } else {
      window = Math.min(window, URGENT_WINDOW);
    }
    paused += window;
  }

  /** Whether to go ahead: the marker is this turn's, or it is of no use to wait for that. */
  private boolean tryClaim(Operation operation, long attemptTook) {
    byte[] found = read().orElse(null);
    if (found != null) {
      if (claim != null && claim.is(found)) {
        if (claim.leaseLeft() > Math.min(2 * attemptTook, Marker.MOST_LEASE_MILLIS / 2)) {
          return true;
        }
      } else if (rival == null || !rival.is(found)) {
        claim = null;
        rival = new Sighting(found);
        return false;
      } else if (rival.leaseLeft() > 0) {
        return false;
      }
      // It is a rival's that has expired, or this turn's own that is about to.
      if (!catalog.discard(List.of(Marker.PATH))) {
        return true;
      }
    }
    Sighting made = new Sighting(Marker.create(operation, 4 * attemptTook));
    try {
      catalog.create(Marker.PATH, made.marker);
    } catch (CisternException e) {
      // Stores have no one exception for an object that exists.
      if (read().filter(marker -> !made.is(marker)).isPresent()) {
        return false;
      }
    }
    claim = made;
    return true;
  }

  /** Deletes the marker, unless it is another's: some stores let two writers both create one. */
  @Override
  public void close() {
    if (claim == null) {
      return;
    }
    boolean interrupted = Thread.interrupted();
    if (read().filter(claim::is).isPresent()) {
      catalog.discard(List.of(Marker.PATH));
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private Optional<byte[]> read() {
    try (InputStream in = store.open(Marker.PATH)) {
      return Optional.of(in.readNBytes(MARKER_BYTES));
    } catch (IOException | RuntimeException e) {
      return Optional.empty();
    }
  }

  private static long now() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
