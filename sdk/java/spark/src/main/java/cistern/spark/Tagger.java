package cistern.spark;

import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.write.Plan;
import java.io.Serializable;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.JoinedRow;
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;

/**
 * Adds a tag, a long, to each row before the shuffle.
 *
 * <p>Its high half is the row's <em>route</em> in a hashed layout: a number that Spark's own hash
 * sends to the partition that the format wants. So one shuffle serves every hash, and keys such as
 * uint64 whose type in Spark would hash otherwise.
 *
 * <p>Its low half is a hash of the row. When Spark loses a task's shuffle output it runs the task
 * again, even if some partitions have been written from the first run. Input that is not
 * deterministic may then differ. The sum of the hashes that were written is compared with the sum
 * of those that were sent, to see that this has not happened.
 */
final class Tagger implements Function2<Integer, Iterator<InternalRow>, Iterator<InternalRow>> {
  private static final long serialVersionUID = 1;
  private static final int SPARK_HASH_SEED = 42;

  private record Sent(int task, long checksum) implements Serializable {}

  private final Plan plan;
  private final Schema schema;
  private final StructType types;
  private final Names names;
  private final int[] routes;
  private final Reports<Sent> sent;
  private final TaskFailures failures;

  Tagger(
      SparkSession spark, Plan plan, Schema schema, Layout layout, StructType types, Names names) {
    this.plan = plan;
    this.schema = schema;
    this.types = types;
    this.names = names;
    this.routes = routes(layout.partitioner() == Partitioner.RANGE ? 0 : layout.partitions());
    this.sent = new Reports<>(spark, Sent.class);
    this.failures = TaskFailures.of(spark);
  }

  static Column route(Column tag) {
    return functions.shiftright(tag, Integer.SIZE).cast(DataTypes.IntegerType);
  }

  /** What a row adds to a checksum. It is never 0. */
  static long weight(long tag) {
    return Integer.toUnsignedLong((int) tag) + 1;
  }

  /** On the driver: the checksum of the rows that the latest run of each task sent. */
  long checksum() {
    Map<Integer, Long> latest = new HashMap<>();
    sent.received().forEach(run -> latest.put(run.task, run.checksum));
    return latest.values().stream().mapToLong(Long::longValue).sum();
  }

  @Override
  public Iterator<InternalRow> call(Integer task, Iterator<InternalRow> rows) throws Exception {
    return failures.guard(() -> tag(task, rows));
  }

  private Iterator<InternalRow> tag(int task, Iterator<InternalRow> rows) {
    RowEncoder encoder = new RowEncoder(schema, types, names);
    InternalRow extra = new SpecificInternalRow(new StructType().add("tag", DataTypes.LongType));
    JoinedRow tagged = new JoinedRow();
    return new Iterator<>() {
      private long checksum;
      private boolean reported;

      @Override
      public boolean hasNext() {
        boolean more = rows.hasNext();
        if (!more && !reported) {
          sent.send(new Sent(task, checksum));
          reported = true;
        }
        return more;
      }

      @Override
      public InternalRow next() {
        InternalRow row = rows.next();
        long route = routes.length == 0 ? 0 : routes[plan.partitionOf(encoder.encodeKey(row))];
        long tag = route << Integer.SIZE | Integer.toUnsignedLong(row.hashCode());
        checksum += weight(tag);
        extra.setLong(0, tag);
        return tagged.apply(row, extra);
      }
    };
  }

  private static int[] routes(int partitions) {
    int[] routes = new int[partitions];
    BitSet reached = new BitSet(partitions);
    for (int route = 0, left = partitions; left > 0; route++) {
      int partition = Math.floorMod(Murmur3_x86_32.hashInt(route, SPARK_HASH_SEED), partitions);
      if (!reached.get(partition)) {
        reached.set(partition);
        routes[partition] = route;
        left--;
      }
    }
    return routes;
  }
}
