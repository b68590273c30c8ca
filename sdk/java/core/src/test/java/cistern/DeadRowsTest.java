package cistern;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.internal.format.Node;
import cistern.internal.format.Shape;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Run containers that are no smaller than arrays, which Roaring's portable format allows. */
class DeadRowsTest {
  private static final int ROWS = 10;

  @Test
  void shortRunsAreRead() {
    Node leaf = leafWithRuns(1, 0, 4, 1);
    assertThat(IntStream.range(0, ROWS).filter(row -> leaf.isDead(0, row)))
        .containsExactly(1, 4, 5);
  }

  @Test
  void runsOutOfOrderAreRefused() {
    Tables.assertFails(
        CisternException.Reason.CORRUPT, "dead rows", () -> leafWithRuns(4, 1, 1, 0));
  }

  /** A leaf of one block, with three dead rows in two runs: each a start, and a length less one. */
  private static Node leafWithRuns(int... runs) {
    ByteBuffer leaf = ByteBuffer.allocate(145).order(ByteOrder.LITTLE_ENDIAN);
    leaf.position(64); // the filter
    leaf.putInt(0).putInt(100).putInt(0).putChar((char) ROWS); // the child
    leaf.putChar((char) 1).putChar((char) 1); // its last key: one row of one column
    leaf.putLong(ROWS).putLong(0).putInt(28).putChar((char) 0).putChar((char) 1).putLong(0);
    int bitmapAt = leaf.position();
    leaf.putInt(12347).put((byte) 1); // one container, which has runs
    leaf.putChar((char) 0).putChar((char) 2).putChar((char) 2); // child 0, 1 + 2 rows, 2 runs
    for (int number : runs) {
      leaf.putChar((char) number);
    }
    int bitmapBytes = leaf.position() - bitmapAt;
    leaf.putInt(1).putInt(bitmapBytes).putChar((char) 1).putChar((char) 0);
    return new Node(leaf.array(), 128, new Shape(List.of(Column.of("id", Kind.INT64)), 1), true);
  }
}
