package cistern.read;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Table} and its snapshots have done since it was opened.
 *
 * @param hits keys of gets and batches that were answered from memory
 * @param misses those that had to wait for a read
 * @param fetches requests for data, by scans too. A mapped table makes none
 * @param fetchedBytes the bytes of those requests
 * @param cachedBytes how much of the cache's budget is in use now
 * @param swaps moves to another version
 * @param age how long ago the version being served was last known to be the current one. For a
 *     pinned version, how long ago it was opened
 * @param refreshFailure why the last look for a new version failed, or null if it did not
 */
public record TableStats(
    long hits,
    long misses,
    long fetches,
    long fetchedBytes,
    long cachedBytes,
    long swaps,
    Duration age,
    @Nullable Throwable refreshFailure) {}
