package cistern.read;

import static cistern.internal.Errors.invalid;

import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How a {@link Table} is opened. Each method returns a changed copy. */
public final class TableOptions {
  private static final TableOptions DEFAULTS =
      new TableOptions(64 << 20, Duration.ofSeconds(1), null, 64, 65_536);

  final long cacheBytes;
  final Duration poll;
  final @Nullable String version;
  final int fetchThreads;
  final int waitingKeys;

  private TableOptions(
      long cacheBytes, Duration poll, @Nullable String version, int fetchThreads, int waitingKeys) {
    this.cacheBytes = cacheBytes;
    this.poll = poll;
    this.version = version;
    this.fetchThreads = fetchThreads;
    this.waitingKeys = waitingKeys;
  }

  public static TableOptions defaults() {
    return DEFAULTS;
  }

  /** The heap for the table's indexes and blocks: 64 MiB by default. */
  public TableOptions cacheBytes(long bytes) {
    requirePositive("cacheBytes", bytes);
    return new TableOptions(bytes, poll, version, fetchThreads, waitingKeys);
  }

  /** How often to look for a new version: each second by default, and with zero only when asked. */
  public TableOptions poll(Duration interval) {
    if (interval.isNegative()) {
      throw invalid("poll cannot be negative, but is %s", interval);
    }
    return new TableOptions(cacheBytes, interval, version, fetchThreads, waitingKeys);
  }

  /** Pins a version: its number, {@code edition=NAME}, or a staged write's id. */
  public TableOptions version(String name) {
    Objects.requireNonNull(name, "version");
    return new TableOptions(cacheBytes, poll, name, fetchThreads, waitingKeys);
  }

  /** Pins a version by its number. */
  public TableOptions version(long number) {
    return version(Long.toString(number));
  }

  /** The most requests that gets and batches make at once, each on a thread: 64 by default. */
  public TableOptions fetchThreads(int threads) {
    requirePositive("fetchThreads", threads);
    return new TableOptions(cacheBytes, poll, version, threads, waitingKeys);
  }

  /**
   * The most keys that asynchronous calls may have waiting: 65,536 by default. A batch that must
   * wait counts for its keys, but for no more than the 16,384 that it works on at once.
   */
  public TableOptions waitingKeys(int keys) {
    requirePositive("waitingKeys", keys);
    return new TableOptions(cacheBytes, poll, version, fetchThreads, keys);
  }

  private static void requirePositive(String option, long value) {
    if (value < 1) {
      throw invalid("%s must be at least 1, but is %d", option, value);
    }
  }
}
