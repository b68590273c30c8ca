package cistern.read;

import cistern.cell.Cells;
import cistern.internal.Parallel;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Merges lanes into rows in key order: of the records with one key, only the newest counts. */
final class Merge {
  /** A lane holds a leaf and a block, so those whose keys are far off are left unopened. */
  private static final int FIRST_LANES = 64;

  private final View view;
  private final @Nullable Predicate<Cells> keeps;
  private final Comparator<Cursor> order;
  private final PriorityQueue<Cursor> waiting;

  /** Those from {@code opened} on have read nothing, and are in the order of their floors. */
  private final List<Cursor> cursors;

  private int opened;

  /** The cursor whose record was taken last. It stays out of the heap for as long as it leads. */
  private @Nullable Cursor leader;

  /** {@code keeps}, if there is one, chooses among the keys. */
  Merge(View view, List<Cursor> cursors, @Nullable Predicate<Cells> keeps) {
    this.view = view;
    this.keeps = keeps;
    order =
        (a, b) -> {
          int byKey = view.keys.compare(a.key, b.key);
          return byKey != 0 ? byKey : b.layer - a.layer;
        };
    waiting = new PriorityQueue<>(order);
    this.cursors =
        cursors.size() <= FIRST_LANES
            ? cursors
            : cursors.stream().sorted((a, b) -> view.keys.compare(a.floor, b.floor)).toList();
  }

  /** Null after the last. */
  @Nullable Row next() {
    while (true) {
      Cursor newest = nextKey();
      if (newest == null) {
        return null;
      }
      if ((view.yieldsDead || !newest.isDead()) && (keeps == null || keeps.test(newest.key))) {
        return newest.decode();
      }
    }
  }

  private @Nullable Cursor nextKey() {
    if (leader == null || !leader.advance()) {
      leader = waiting.poll();
    } else if (!waiting.isEmpty() || keeps != null || opened < cursors.size()) {
      leader.loadKey();
      if (!waiting.isEmpty() && order.compare(leader, waiting.peek()) > 0) {
        waiting.add(leader);
        leader = waiting.poll();
      }
    }
    while (isNextLaneDue()) {
      if (leader != null) {
        waiting.add(leader);
      }
      openMoreLanes();
      leader = waiting.poll();
    }
    while (!waiting.isEmpty() && view.keys.compare(waiting.peek().key, leader.key) == 0) {
      Cursor hidden = waiting.poll();
      if (hidden.advance()) {
        enqueue(hidden);
      }
    }
    return leader;
  }

  private boolean isNextLaneDue() {
    return opened < cursors.size()
        && (leader == null || view.keys.compare(cursors.get(opened).floor, leader.key) <= 0);
  }

  /** Doubles those that are open, so that a long scan seldom waits. */
  private void openMoreLanes() {
    int end = Math.min(cursors.size(), Math.max(FIRST_LANES, 2 * opened));
    List<Cursor> more = cursors.subList(opened, end);
    List<Boolean> started = Parallel.map(more, Cursor::advance);
    for (int i = 0; i < more.size(); i++) {
      if (started.get(i)) {
        enqueue(more.get(i));
      }
    }
    opened = end;
  }

  private void enqueue(Cursor cursor) {
    cursor.loadKey();
    waiting.add(cursor);
  }
}
