package cistern.internal.format;

import static cistern.internal.Errors.corrupt;
import static cistern.internal.format.EnvelopeReader.within;
import static cistern.internal.format.EnvelopeReader.withinLong;

import cistern.Commit;
import cistern.Compression;
import cistern.Increment;
import cistern.Layout;
import cistern.Operation;
import cistern.Partitioner;
import cistern.Schema;
import cistern.cell.Cells;
import cistern.internal.Limits;
import cistern.internal.fb.Bound;
import cistern.internal.fb.File;
import cistern.internal.key.Keys;
import cistern.internal.key.SparkHash;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One layer: SPEC.md, section 5.3.
 *
 * @param valueCounts for each of the schema's columns, how many rows are not null in it; or empty
 * @param expected what the metadata of the version that it is committed over must have
 * @param overlay only in a staged incremental rebuild, which has no files and is never a layer
 * @param rootCopies the roots that it carries, by their files' names. Each matches its reference,
 *     and is never changed. They are apart from the files' entries, which travel to other machines
 */
public record RangeIndex(
    List<String> writerFeatures,
    String tableId,
    Commit write,
    Schema schema,
    Layout layout,
    List<Cells> bounds,
    List<DataFile> files,
    boolean unpublishable,
    List<Long> valueCounts,
    Map<String, String> expected,
    @Nullable Overlay overlay,
    Map<String, byte[]> rootCopies) {
  private static final String MAGIC = "CSTR";

  public RangeIndex withRootCopies(Map<String, byte[]> copies) {
    return new RangeIndex(
        writerFeatures,
        tableId,
        write,
        schema,
        layout,
        bounds,
        files,
        unpublishable,
        valueCounts,
        expected,
        overlay,
        copies);
  }

  /** It has no value counts, since those are of a range index's own files. */
  public RangeIndex withOverlay(Overlay layers) {
    return new RangeIndex(
        writerFeatures,
        tableId,
        write,
        schema,
        layout,
        bounds,
        files,
        unpublishable,
        List.of(),
        expected,
        layers,
        rootCopies);
  }

  public byte[] encode() {
    Keys keys = new Keys(schema);
    EnvelopeWriter out = new EnvelopeWriter();
    boolean bindsPublishers = !expected.isEmpty() && !unpublishable;
    int root =
        cistern.internal.fb.RangeIndex.createRangeIndex(
            out.builder,
            out.requirements(
                overlay == null ? List.of() : List.of(Requirements.INCREMENTAL),
                bindsPublishers ? List.of(Requirements.EXPECT) : List.of()),
            out.string(tableId),
            out.write(write),
            out.schema(schema),
            layout.partitioner().ordinal(),
            layout.partitions(),
            out.vector(
                bounds,
                key ->
                    Bound.createBound(out.builder, out.builder.createByteVector(keys.encode(key)))),
            layout.compression().ordinal(),
            layout.blockSize(),
            out.vector(files, file -> encode(out, keys, file)),
            unpublishable,
            cistern.internal.fb.RangeIndex.createValueCountsVector(
                out.builder, valueCounts.stream().mapToLong(Long::longValue).toArray()),
            expected.isEmpty() ? 0 : out.properties(expected),
            overlay == null ? 0 : overlay.encode(out));
    return out.finish(MAGIC, root);
  }

  private int encode(EnvelopeWriter out, Keys keys, DataFile file) {
    byte[] rootCopy = rootCopies.get(file.name());
    return File.createFile(
        out.builder,
        out.string(file.name()),
        file.partition(),
        file.size(),
        file.crc(),
        file.rows(),
        out.builder.createByteVector(keys.encode(file.first())),
        out.builder.createByteVector(keys.encode(file.last())),
        out.builder.createByteVector(keys.encode(file.least())),
        out.builder.createByteVector(keys.encode(file.greatest())),
        file.root().offset(),
        file.root().length(),
        file.root().crc(),
        file.dead(),
        rootCopy == null ? 0 : out.builder.createByteVector(rootCopy));
  }

  public static RangeIndex decode(byte[] bytes) {
    return EnvelopeReader.read(bytes, MAGIC, RangeIndex::decode);
  }

  private static RangeIndex decode(EnvelopeReader in, ByteBuffer buffer) {
    var table = cistern.internal.fb.RangeIndex.getRootAsRangeIndex(buffer);
    EnvelopeReader.Features features =
        in.requirements(table.requirements(), List.of(Requirements.INCREMENTAL));
    var overlay = table.overlay();
    if (features.reader().contains(Requirements.INCREMENTAL) != (overlay != null)) {
      throw corrupt("it has only one of an overlay and the feature %s", Requirements.INCREMENTAL);
    }
    String tableId = in.name(table.tableIdAsByteBuffer());
    Schema schema = in.schema(table.schema());
    Keys keys = new Keys(schema);
    Layout layout =
        new Layout(
            choice(Partitioner.values(), table.partitioner(), "partitioner"),
            within(table.partitions(), 1, Limits.PARTITIONS, "partitions"),
            choice(Compression.values(), table.compression(), "compression"),
            within(table.blockSize(), Limits.MIN_BLOCK_SIZE, Limits.MAX_BLOCK_SIZE, "block_size"));
    RangeIndex index =
        new RangeIndex(
            features.writer(),
            tableId.isEmpty() ? tableId : Names.checkTableId(tableId),
            in.commit(0, table.write()),
            schema,
            layout,
            in.vector(
                table.boundsLength(),
                i -> keys.decode(in.bytes(table.bounds(i).keyAsByteBuffer()), keys.partitionKey())),
            in.vector(table.filesLength(), i -> file(in, keys, table.files(i))),
            table.unpublishable(),
            in.vector(table.valueCountsLength(), table::valueCounts),
            in.properties(table.expectedLength(), table::expected),
            overlay == null ? null : Overlay.decode(in, overlay),
            Map.of());
    index.checkPartitioner(keys);
    index.checkFiles(keys);
    if (overlay == null) {
      index.checkValueCounts();
    } else {
      index.checkOverlay();
    }
    return index.withRootCopies(index.rightRootCopies(table, buffer.capacity()));
  }

  /** Leaves out those that are wrong. Files that share one copy cannot make it use more room. */
  private Map<String, byte[]> rightRootCopies(cistern.internal.fb.RangeIndex table, int room) {
    Map<String, byte[]> copies = new HashMap<>();
    int left = room;
    for (int i = 0; i < files.size(); i++) {
      Extent root = files.get(i).root();
      ByteBuffer stored = rootCopyOf(table.files(i));
      if (stored == null || stored.remaining() != root.length() || root.length() > left) {
        continue;
      }
      left -= root.length();
      byte[] copy = new byte[root.length()];
      stored.get(copy);
      if (Crc.of(copy, 0, copy.length) == root.crc()) {
        copies.put(files.get(i).name(), copy);
      }
    }
    return copies;
  }

  private static @Nullable ByteBuffer rootCopyOf(File file) {
    try {
      return file.rootCopyAsByteBuffer();
    } catch (IndexOutOfBoundsException | IllegalArgumentException outOfBounds) {
      return null;
    }
  }

  private static <T> T choice(T[] known, int number, String field) {
    return known[within(number, 0, known.length - 1, field)];
  }

  private static DataFile file(EnvelopeReader in, Keys keys, File table) {
    int size = within(table.size(), 0, Integer.MAX_VALUE, "a file's size");
    int rows = within(table.rows(), 1, Integer.MAX_VALUE, "a file's rows");
    int rootLength = within(table.rootLength(), 1, Limits.PIECE_BYTES, "a root's length");
    long rootOffset = (long) size - DataFile.FOOTER_BYTES - rootLength;
    return new DataFile(
        Names.checkDataFile(in.name(table.nameAsByteBuffer())),
        within(table.partition(), 0, Limits.PARTITIONS - 1, "a file's partition"),
        size,
        (int) table.crc32c(),
        rows,
        within(table.dead(), 0, rows, "a file's dead keys"),
        keys.decode(in.bytes(table.firstKeyAsByteBuffer()), keys.size()),
        keys.decode(in.bytes(table.lastKeyAsByteBuffer()), keys.size()),
        keys.decode(in.bytes(table.leastAsByteBuffer()), keys.size()),
        keys.decode(in.bytes(table.greatestAsByteBuffer()), keys.size()),
        new Extent(
            within(table.rootOffset(), rootOffset, rootOffset, "a root's offset"),
            rootLength,
            (int) table.rootCrc32c()));
  }

  private void checkPartitioner(Keys keys) {
    if (!SparkHash.supports(layout.partitioner(), keys)) {
      throw corrupt("its partitioner cannot hash its partition key");
    }
    int expected = layout.partitioner() == Partitioner.RANGE ? layout.partitions() - 1 : 0;
    within(bounds.size(), expected, expected, "the number of bounds");
    for (int i = 1; i < bounds.size(); i++) {
      if (keys.compare(bounds.get(i - 1), bounds.get(i), keys.partitionKey()) >= 0) {
        throw corrupt("its bounds do not ascend");
      }
    }
  }

  private void checkFiles(Keys keys) {
    DataFile previous = null;
    for (DataFile file : files) {
      if (!spans(keys, file, file.first()) || !spans(keys, file, file.last())) {
        throw corrupt("%s has keys outside its partition, or its least and greatest", file.name());
      }
      boolean follows =
          previous == null
              || previous.partition() < file.partition()
              || previous.partition() == file.partition()
                  && keys.compare(previous.last(), file.first()) < 0;
      if (!follows || keys.compare(file.first(), file.last()) > 0) {
        throw corrupt("%s is out of order", file.name());
      }
      previous = file;
    }
  }

  private void checkOverlay() {
    Increment increment = write.increment();
    if (write.operation() != Operation.REBUILD || increment == null || !increment.compared()) {
      throw corrupt("it has an overlay, but is not a rebuild that has compared its rows");
    } else if (!files.isEmpty()) {
      throw corrupt("it has both an overlay and files");
    }
  }

  private void checkValueCounts() {
    int columns = schema.columns().size();
    if (!valueCounts.isEmpty() && valueCounts.size() != columns) {
      throw corrupt("it has %d value counts for %d columns", valueCounts.size(), columns);
    }
    long rows = files.stream().mapToLong(file -> file.rows() - file.dead()).sum();
    valueCounts.forEach(count -> withinLong(count, 0, rows, "a column's value count"));
  }

  private boolean spans(Keys keys, DataFile file, Cells key) {
    for (int i = 0; i < keys.size(); i++) {
      if (keys.compareColumn(key, file.least(), i) < 0
          || keys.compareColumn(key, file.greatest(), i) > 0) {
        return false;
      }
    }
    int number = file.partition();
    if (layout.partitioner() != Partitioner.RANGE) {
      return number == SparkHash.partition(layout.partitioner(), layout.partitions(), keys, key);
    }
    int columns = keys.partitionKey();
    return number <= bounds.size()
        && (number == 0 || keys.compare(bounds.get(number - 1), key, columns) < 0)
        && (number == bounds.size() || keys.compare(key, bounds.get(number), columns) <= 0);
  }
}
