package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Layout;
import cistern.Operation;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.internal.format.Shape;
import cistern.internal.key.SparkHash;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/** All that a thread or another machine needs to write a partition of a {@link Write}. */
public final class Plan implements Serializable {
  private static final long serialVersionUID = 2;
  private static final int DEFAULT_BLOCK_SIZE = 16 << 10;

  final String writeId;
  final Schema schema;
  final Layout layout;
  final Duplicates onDuplicate;
  final int fileSize;
  final boolean deletes;
  private final boolean merges;

  /** The version with whose rows the partitions compare theirs, to write the difference; or 0. */
  final long comparedVersion;

  /** Immutable, so threads may race to make it. */
  private transient @Nullable RowCheck check;

  Plan(String writeId, Schema schema, WriteOptions options, long comparedVersion) {
    this.writeId = writeId;
    this.comparedVersion = comparedVersion;
    this.schema = schema;
    deletes = options.operation == Operation.DELETE;
    merges = options.operation == Operation.COMPACT;
    onDuplicate = deletes ? Duplicates.FIRST : options.onDuplicate;
    fileSize = options.fileSize;
    Layout asked = options.layout;
    // By default, descriptors take at most an eighth of a block.
    int blockSize =
        asked.blockSize() > 0
            ? asked.blockSize()
            : Math.max(DEFAULT_BLOCK_SIZE, 8 * Shape.of(schema).overhead());
    layout = new Layout(asked.partitioner(), asked.partitions(), asked.compression(), blockSize);
    if (!SparkHash.supports(layout.partitioner(), check().keys)) {
      throw invalid(
          "rdd-hash needs a partition key of one column that is not binary, and this is %s",
          schema.keyColumns().subList(0, schema.partitionKey()));
    }
  }

  /** Starts an attempt at a partition. Attempts never share a file, so any number may run. */
  public PartitionWriter open(Store store, int partition) {
    if (partition < 0 || partition >= layout.partitions()) {
      throw invalid("there is no partition %d of %d", partition, layout.partitions());
    }
    return new PartitionWriter(this, store, partition);
  }

  /** The partition to which a hashed write sends a row, whose cells are in the schema's order. */
  public int partitionOf(Cells row) {
    if (isByRange()) {
      throw invalid("a write by range chooses its own bounds: give its partitions ascending keys");
    }
    Cells key = new Cells(schema.key().size());
    check().copy(row, key);
    return check().partitionOf(key);
  }

  boolean isByRange() {
    return layout.partitioner() == Partitioner.RANGE;
  }

  /**
   * The plan of a layer like this one, whose records are already in the table or its difference.
   */
  Plan merging(String id) {
    return new Plan(id, schema, WriteOptions.compact(layout).fileSize(fileSize), 0);
  }

  RowCheck check() {
    RowCheck made = check;
    if (made == null) {
      made = new RowCheck(schema, layout, merges);
      check = made;
    }
    return made;
  }
}
