package cistern;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.UNSUPPORTED;
import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.internal.format.Block;
import cistern.internal.format.BlockColumn;
import cistern.internal.format.Crc;
import cistern.internal.format.Extent;
import cistern.internal.format.Manifest;
import cistern.internal.format.Marker;
import cistern.internal.format.Node;
import cistern.internal.format.Pointer;
import cistern.internal.format.RangeIndex;
import cistern.internal.format.Shape;
import cistern.read.RowBatch;
import cistern.write.WriteOptions;
import com.code_intelligence.jazzer.junit.FuzzTest;
import com.code_intelligence.jazzer.mutation.annotation.NotNull;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Bytes whose checksums are right, and which may be anything else, are refused or read safely. An
 * input's first byte chooses the parser. {@link ParserTest} runs this with no fuzzer.
 */
class ParserFuzz {
  private static final Column NESTED =
      Column.map(
          "nested",
          Column.of("k", Kind.STRING),
          Column.struct(
              "v",
              List.of(
                  Column.decimal("price", 30, 2),
                  Column.list("xs", Column.of("x", Kind.FLOAT32)))));
  private static final Schema SCHEMA =
      new Schema(
          List.of(
              Column.of("name", Kind.STRING),
              Column.of("n", Kind.INT32),
              Column.of("label", Kind.STRING),
              NESTED),
          List.of("name", "n"),
          1);
  private static final Shape SHAPE = Shape.of(SCHEMA);
  private static final Cells KEY = Tables.cells(SCHEMA, "street 1", 12);

  private enum Parser {
    POINTER,
    MANIFEST,
    RANGE_INDEX,
    ROOT,
    LEAF,
    BLOCK
  }

  @TempDir private static Path scratch;

  @MethodSource("samples")
  @FuzzTest
  void parse(byte @NotNull [] input) {
    parses(input);
  }

  static List<byte[]> samples() throws IOException {
    return samplesIn(scratch);
  }

  /** Whether the input was accepted. */
  static boolean parses(byte[] input) {
    if (input.length < 9) {
      return false;
    }
    byte[] bytes = Arrays.copyOfRange(input, 1, input.length);
    Parser parser = Parser.values()[Math.floorMod(input[0], Parser.values().length)];
    try {
      switch (parser) {
        case POINTER -> {
          assertThat(Marker.leaseMillis(bytes)).isBetween(3_000L, 30_000L);
          Pointer.decode(bytes);
          assertThat(Pointer.hints(bytes)).noneMatch(hint -> hint.path().contains(".."));
        }
        case MANIFEST -> Manifest.decode(sealed(bytes)).encode();
        case RANGE_INDEX -> RangeIndex.decode(sealed(bytes)).encode();
        case BLOCK -> {
          int rows = littleEndian(bytes).getChar(0);
          readAll(Block.open(bytes, 0, bytes.length, SHAPE, rows == 0 ? 40 : rows), SHAPE);
        }
        default ->
            readAll(new Node(bytes, 1 << 30, SHAPE.keyOnly(), parser == Parser.LEAF), parser);
      }
      return true;
    } catch (CisternException e) {
      assertThat(e.reason()).isIn(CORRUPT, UNSUPPORTED);
      return false;
    }
  }

  private static void readAll(Node node, Parser level) {
    readAll(node.lastKeys(), SHAPE.keyOnly());
    assertThat(node.extent(node.children() - 1).end()).isBetween(1, 1 << 30);
    assertThat(node.isDead(0, node.count(0))).isFalse();
    if (level == Parser.LEAF) {
      node.mayHave(-1);
    }
  }

  private static void readAll(Block block, Shape shape) {
    assertThat(block.find(KEY)).isBetween(-1, block.rows() - 1);
    assertThat(block.search(KEY, true)).isBetween(0, block.rows());
    Cells cells = new Cells(1);
    for (int row = 0; row < block.rows(); row += 1 + row / 100) {
      for (int i = 0; i < shape.columns().size(); i++) {
        Column column = shape.columns().get(i);
        if (block.isNull(i, row)) {
          cells.setNull(0);
        } else if (column.storedAsInteger()) {
          cells.setInteger(0, block.integer(i, row));
        } else {
          cells.setString(0, block.string(i, row));
        }
        assertUnpacksAlike(new BlockColumn(block, i), row, column, cells);
        if (column.kind().isNested()) {
          RowBatch batch = new RowBatch(List.of(column));
          batch.add(cells);
          assertThat(outcome(() -> Batches.values(batch.vector(0)).get(0)))
              .isEqualTo(outcome(() -> Values.get(cells, 0, column)));
        }
        Values.get(cells, 0, column);
      }
    }
  }

  private static Object outcome(Supplier<@Nullable Object> read) {
    try {
      return RandomValues.show(read.get());
    } catch (CisternException e) {
      return e.reason();
    }
  }

  /** A scan's way to read a value agrees with a get's. */
  private static void assertUnpacksAlike(BlockColumn stored, int row, Column column, Cells cell) {
    assertThat(stored.nulls(row, 1, new boolean[1], 0) == 1).isEqualTo(cell.isNull(0));
    if (!cell.isNull(0) && column.storedAsInteger()) {
      long[] integer = new long[1];
      stored.integers(row, 1, integer, 0);
      assertThat(integer[0]).isEqualTo(cell.integer(0));
    } else if (!cell.isNull(0)) {
      int[] start = new int[1];
      int[] end = new int[1];
      stored.strings(row, 1, start, end, 0);
      assertThat(Arrays.copyOfRange(stored.array(), start[0], end[0]))
          .isEqualTo(
              Arrays.copyOfRange(cell.string(0), stored.prefixLength(), cell.string(0).length));
    }
  }

  private static byte[] sealed(byte[] envelope) {
    littleEndian(envelope).putInt(4, Crc.of(envelope, 8, envelope.length - 8));
    return envelope;
  }

  private static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Each piece of a real table, with dead keys, a stream and a compressed block among them. */
  static List<byte[]> samplesIn(Path directory) throws IOException {
    Object nested = Map.of("a", Map.of("price", new BigDecimal("1.5"), "xs", List.of(1f, 2f)));
    List<Cells> rows =
        IntStream.range(0, 40)
            .mapToObj(
                i ->
                    Tables.cells(
                        SCHEMA,
                        "street " + i / 9,
                        i * i,
                        "kind " + i % 2,
                        i % 3 == 0 ? nested : null))
            .toList();
    Store store = Store.directory(directory);
    Layout zstd = new Layout(Partitioner.HASH, 1, Compression.ZSTD, 0);
    Tables.write(store, SCHEMA, WriteOptions.append(zstd).stream("s", 1), rows);
    Layout plain = Layout.of(Partitioner.RANGE, 1);
    Tables.write(store, SCHEMA, WriteOptions.append(plain).metadata(Map.of("a", "b")), rows);
    Tables.write(store, SCHEMA, WriteOptions.delete(plain), rows);

    List<byte[]> samples = new ArrayList<>();
    samples.add(sample(Parser.POINTER, Files.readAllBytes(directory.resolve(Store.POINTER))));
    for (Path manifest : Tables.files(directory, ".manifest")) {
      samples.add(sample(Parser.MANIFEST, Files.readAllBytes(manifest)));
    }
    for (Path path : Tables.files(directory, ".index")) {
      byte[] index = Files.readAllBytes(path);
      byte[] file = Files.readAllBytes(Tables.files(path.getParent(), ".cst").get(0));
      Extent root = RangeIndex.decode(index).files().get(0).root();
      Extent leaf = new Node(at(file, root), root.offset(), SHAPE.keyOnly(), false).extent(0);
      Node blocks = new Node(at(file, leaf), leaf.offset(), SHAPE.keyOnly(), true);
      samples.add(sample(Parser.RANGE_INDEX, index));
      samples.add(sample(Parser.ROOT, at(file, root)));
      samples.add(sample(Parser.LEAF, at(file, leaf)));
      if (!blocks.isDead(0, 0)) {
        samples.add(sample(Parser.BLOCK, at(file, blocks.extent(0))));
      }
    }
    return samples;
  }

  private static byte[] at(byte[] file, Extent extent) {
    return Arrays.copyOfRange(file, extent.offset(), extent.end());
  }

  private static byte[] sample(Parser parser, byte[] bytes) {
    return ByteBuffer.allocate(1 + bytes.length).put((byte) parser.ordinal()).put(bytes).array();
  }
}
