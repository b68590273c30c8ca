package cistern.internal.catalog;

import java.util.concurrent.ThreadLocalRandom;

/** The pause before a retry. */
public final class Backoff {
  private Backoff() {}

  /**
   * Sleeps for a random time from half a window to all of it, so that rivals fall out of step.
   *
   * @return false if the thread is interrupted, as it then stays
   */
  public static boolean pause(long windowMillis) {
    try {
      Thread.sleep(ThreadLocalRandom.current().nextLong(windowMillis / 2, windowMillis + 1));
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
