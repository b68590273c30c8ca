package cistern.read;

import cistern.cell.Cells;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Optional;

/**
 * Answers long lists of queries for one thread, with many requests in flight, and in bounded
 * memory. Queries that come in key order share their requests.
 */
public final class Finder {
  /** A row, and the position of the query that it answers. */
  public record Match(int query, Row row) {}

  private final Prefetcher prefetcher;
  private final View view;

  Finder(Prefetcher prefetcher) {
    this.prefetcher = prefetcher;
    view = prefetcher.view;
  }

  /** The rows of each query in turn. */
  public Matches find(List<Query> queries) {
    return new Matches(queries.stream().map(query -> KeyRange.of(query, view.keys)).toList());
  }

  /** Fetches as it goes. */
  public final class Matches implements Iterator<Match> {
    private final List<KeyRange> ranges;
    private int current = -1;
    private Iterator<Row> rows = Collections.emptyIterator();

    /** The ranges before this one have been fetched. */
    private int fetched;

    /** The answers to those that remain of them, if they are all whole keys. */
    private Iterator<Optional<Row>> answers = Collections.emptyIterator();

    Matches(List<KeyRange> ranges) {
      this.ranges = ranges;
    }

    @Override
    public boolean hasNext() {
      while (!rows.hasNext() && current + 1 < ranges.size()) {
        current++;
        if (current == fetched) {
          fetchMore();
        }
        rows =
            answers.hasNext()
                ? answers.next().stream().iterator()
                : new Scan(view, List.of(ranges.get(current)), null, false).iterator();
      }
      return rows.hasNext();
    }

    @Override
    public Match next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      return new Match(current, rows.next());
    }

    /** Passes over the other rows of the query whose row was just taken. */
    public void skipQuery() {
      rows = Collections.emptyIterator();
    }

    /** A batch of gets opens a block once for all its keys, and scans would once for each. */
    private void fetchMore() {
      fetched += prefetcher.fetch(ranges.subList(current, ranges.size()));
      List<KeyRange> ready = ranges.subList(current, fetched);
      if (ready.stream().allMatch(range -> range.isOneKey(view.keys))) {
        List<Cells> keys = ready.stream().map(range -> range.start().prefix()).toList();
        Batch batch = new Batch(view, keys, Loader.CALLER);
        Loader.CALLER.finish(batch);
        answers = batch.rows().iterator();
      }
    }
  }
}
