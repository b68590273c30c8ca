package cistern.read;

import cistern.cell.Cells;
import cistern.internal.Parallel;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Merges lanes in a range's order: of the records with one key, only the newest counts. It yields
 * <b>spans</b>: neighbouring rows of one block, which come before those of any other lane.
 */
final class Merge {
  /** A lane holds a leaf and a block, so those whose keys are far off are left unopened. */
  private static final int FIRST_LANES = 64;

  private final boolean yieldsDead;
  private final boolean isLimited;
  private final @Nullable Predicate<Cells> keeps;
  private final Comparator<Cells> keyOrder;
  private final Comparator<Cursor> order;
  private final PriorityQueue<Cursor> waiting;

  /** Those from {@code opened} on have read nothing, and are in the order of their floors. */
  private final List<Cursor> cursors;

  private int opened;

  /** The cursor that has the span. It stays out of the heap for as long as it leads. */
  private @Nullable Cursor leader;

  /** How many of the leader's records are known to come before any other cursor's. */
  private int lead;

  /** How many of those, from the first, are known to be wanted. */
  private int span;

  /** {@code keeps}, if there is one, chooses among the keys. */
  Merge(View view, KeyRange range, List<Cursor> cursors, @Nullable Predicate<Cells> keeps) {
    this.keeps = keeps;
    yieldsDead = view.yieldsDead;
    isLimited = range.isLimited();
    keyOrder = range.reverse() ? (a, b) -> view.keys.compare(b, a) : view.keys::compare;
    order =
        (a, b) -> {
          int byKey = keyOrder.compare(a.key, b.key);
          return byKey != 0 ? byKey : b.layer - a.layer;
        };
    waiting = new PriorityQueue<>(order);
    this.cursors =
        cursors.size() <= FIRST_LANES && !isLimited
            ? cursors
            : cursors.stream().sorted(Comparator.comparing(c -> c.floor, keyOrder)).toList();
  }

  /** How many rows the span has, from the {@link #leader}'s current one. It is 0 after the last. */
  int span() {
    while (span == 0 && (lead > 0 || chooseLeader())) {
      boolean wanted = isWanted(0);
      if (lead == 0) {
        lead = measureLead();
      }
      int alike = keeps == null && (yieldsDead || !leader.mayHaveDead()) ? lead : 1;
      while (alike < lead && isWanted(alike) == wanted) {
        alike++;
      }
      span = alike;
      if (!wanted) {
        pass(alike);
      }
    }
    return span;
  }

  Cursor leader() {
    return leader;
  }

  /** Moves past the first rows of the span. It reads nothing. */
  void pass(int rows) {
    leader.pass(rows);
    lead -= rows;
    span -= rows;
  }

  private boolean isWanted(int ahead) {
    return (yieldsDead || !leader.isDead(ahead))
        && (keeps == null || keeps.test(leader.loadKey(ahead)));
  }

  private boolean chooseLeader() {
    if (leader == null || !leader.hasRecord()) {
      leader = waiting.poll();
    } else if (!waiting.isEmpty() || opened < cursors.size()) {
      leader.loadKey(0);
      if (!waiting.isEmpty() && order.compare(leader, waiting.peek()) > 0) {
        waiting.add(leader);
        leader = waiting.poll();
      }
    }
    while (opened < cursors.size() && (leader == null || isDue(opened, leader.key))) {
      openMoreLanes();
    }
    if (leader == null) {
      return false;
    }
    while (!waiting.isEmpty() && keyOrder.compare(waiting.peek().key, leader.key) == 0) {
      Cursor hidden = waiting.poll();
      hidden.pass(1);
      if (hidden.hasRecord()) {
        enqueue(hidden);
      }
    }
    return true;
  }

  private int measureLead() {
    Cells rival = waiting.isEmpty() ? null : waiting.peek().key;
    if (opened < cursors.size() && (rival == null || isDue(opened, rival))) {
      rival = cursors.get(opened).floor;
    }
    return rival == null ? leader.leftInBlock() : leader.countBefore(rival);
  }

  /** Whether an unopened lane may have a key that comes no later than this one. */
  private boolean isDue(int lane, Cells key) {
    return keyOrder.compare(cursors.get(lane).floor, key) <= 0;
  }

  private void openMoreLanes() {
    List<Cursor> more = cursors.subList(opened, lanesToHaveOpen());
    List<Boolean> started = Parallel.map(more, Cursor::hasRecord);
    for (int i = 0; i < more.size(); i++) {
      if (started.get(i)) {
        enqueue(more.get(i));
      }
    }
    opened += more.size();
    if (leader != null) {
      waiting.add(leader);
    }
    leader = waiting.poll();
  }

  /**
   * Twice as many as now, so that a long scan seldom waits. Under a limit, the first lanes are
   * opened only when they are due.
   */
  private int lanesToHaveOpen() {
    int most = Math.min(cursors.size(), Math.max(FIRST_LANES, 2 * opened));
    if (!isLimited || opened >= FIRST_LANES) {
      return most;
    }
    Cells next = leader == null ? cursors.get(opened).floor : leader.key;
    int end = opened + 1;
    while (end < most && (isDue(end, next) || cursors.get(end).mayBeFirst())) {
      end++;
    }
    return end;
  }

  private void enqueue(Cursor cursor) {
    cursor.loadKey(0);
    waiting.add(cursor);
  }
}
