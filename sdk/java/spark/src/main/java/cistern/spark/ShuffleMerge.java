package cistern.spark;

import cistern.Column;
import cistern.cell.Cells;
import cistern.cell.ItemReader;
import cistern.cell.ItemWriter;
import cistern.read.Row;
import cistern.read.RowBatch;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Merges layers by a shuffle, which brings together the records of each key. It works on RDDs,
 * since an adaptive DataFrame would run its shuffle while the query is only being planned.
 *
 * <p>A record travels as two byte strings: its key, followed by a byte that holds its layer's age
 * and whether it is dead; and its row.
 *
 * @param columns those of the records: the key's, and then the others that the decoder wants
 */
record ShuffleMerge(List<Column> columns, int keySize, RowDecoder decoder, TaskFailures failures)
    implements Serializable {
  private static final int DEAD = 1;

  /** Takes each layer's records, oldest layer first. */
  JavaRDD<ColumnarBatch> merge(List<JavaRDD<Row>> layers) {
    JavaPairRDD<byte[], byte[]> records =
        IntStream.range(0, layers.size())
            .mapToObj(i -> aged(layers.get(i), layers.size() - i))
            .reduce(JavaPairRDD::union)
            .orElseThrow();
    ByKey byKey = new ByKey(records.getNumPartitions());
    return records
        .repartitionAndSortWithinPartitions(byKey, byKey)
        .mapPartitions(sorted -> failures.guard(() -> batches(new Newest(sorted))));
  }

  private Iterator<ColumnarBatch> batches(Iterator<byte[]> rows) {
    return decoder.batches(batch -> refill(batch, rows));
  }

  private boolean refill(RowBatch batch, Iterator<byte[]> rows) {
    batch.clear();
    while (!batch.isFull() && rows.hasNext()) {
      batch.add(unpack(rows.next()));
    }
    return batch.rows() > 0;
  }

  private JavaPairRDD<byte[], byte[]> aged(JavaRDD<Row> layer, int age) {
    int[] key = IntStream.range(0, keySize).toArray();
    int[] wanted = decoder.columns().stream().mapToInt(columns::indexOf).toArray();
    return layer.mapToPair(
        record -> {
          byte[] packed = pack(record.cells(), key);
          byte[] withAge = Arrays.copyOf(packed, packed.length + 1);
          withAge[packed.length] = (byte) (age << 1 | (record.isDead() ? DEAD : 0));
          return new Tuple2<>(
              withAge, record.isDead() ? new byte[0] : pack(record.cells(), wanted));
        });
  }

  private byte[] pack(Cells cells, int[] positions) {
    ItemWriter items = new ItemWriter();
    for (int i : positions) {
      Column column = columns.get(i);
      if (cells.isNull(i)) {
        items.addNull(column);
      } else if (column.storedAsInteger()) {
        items.addInteger(column, cells.integer(i));
      } else {
        items.addString(column, cells.string(i));
      }
    }
    return items.toBytes();
  }

  private Cells unpack(byte[] row) {
    ItemReader items = new ItemReader(row);
    Cells cells = new Cells(decoder.columns().size());
    for (int i = 0; i < cells.size(); i++) {
      Column column = decoder.columns().get(i);
      if (items.nextIsNull(column)) {
        cells.setNull(i);
      } else if (column.storedAsInteger()) {
        cells.setInteger(i, items.integer(column));
      } else {
        cells.setString(i, items.string(column));
      }
    }
    return cells;
  }

  /** No packed key is the start of another, so a key's records sort together, newest first. */
  private static final class ByKey extends Partitioner implements Comparator<byte[]> {
    private static final long serialVersionUID = 1;

    private final int partitions;

    ByKey(int partitions) {
      this.partitions = partitions;
    }

    @Override
    public int numPartitions() {
      return partitions;
    }

    @Override
    public int getPartition(Object record) {
      byte[] key = (byte[]) record;
      int hash = Murmur3_x86_32.hashUnsafeBytes(key, Platform.BYTE_ARRAY_OFFSET, key.length - 1, 0);
      return Math.floorMod(hash, partitions);
    }

    @Override
    public int compare(byte[] a, byte[] b) {
      return Arrays.compareUnsigned(a, b);
    }
  }

  /** The row of each key's newest record, unless that is dead. */
  private static final class Newest implements Iterator<byte[]> {
    private final Iterator<Tuple2<byte[], byte[]>> records;
    private byte[] previous = new byte[1];
    private byte @Nullable [] row;

    Newest(Iterator<Tuple2<byte[], byte[]>> records) {
      this.records = records;
    }

    @Override
    public boolean hasNext() {
      while (row == null && records.hasNext()) {
        Tuple2<byte[], byte[]> record = records.next();
        byte[] key = record._1();
        if (!Arrays.equals(key, 0, key.length - 1, previous, 0, previous.length - 1)) {
          row = (key[key.length - 1] & DEAD) == 0 ? record._2() : null;
        }
        previous = key;
      }
      return row != null;
    }

    @Override
    public byte[] next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      byte[] taken = row;
      row = null;
      return taken;
    }
  }
}
