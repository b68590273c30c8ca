package cistern.internal.format;

import static cistern.internal.Errors.corrupt;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import cistern.CisternException;
import cistern.Column;
import cistern.Commit;
import cistern.Increment;
import cistern.Kind;
import cistern.Operation;
import cistern.Schema;
import cistern.internal.Limits;
import cistern.internal.Micros;
import cistern.internal.Utf8;
import cistern.internal.fb.Property;
import cistern.internal.fb.Write;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Decodes what manifests and range indexes share: SPEC.md, section 5. FlatBuffers has no verifier
 * in Java, so all that is visited is charged to a budget that the object's size sets.
 */
final class EnvelopeReader {
  static final int HEADER_BYTES = 8;

  private long budget;

  private EnvelopeReader(int size) {
    budget = 2L * size;
  }

  static <T> T read(byte[] bytes, String magic, BiFunction<EnvelopeReader, ByteBuffer, T> decode) {
    if (bytes.length < HEADER_BYTES || !magic.equals(new String(bytes, 0, 4, US_ASCII))) {
      throw corrupt("it does not start with %s", magic);
    }
    ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    Crc.check(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES, buffer.getInt(4));
    try {
      return decode.apply(new EnvelopeReader(bytes.length), buffer.position(HEADER_BYTES).slice());
    } catch (IndexOutOfBoundsException | IllegalArgumentException e) {
      throw new CisternException(CisternException.Reason.CORRUPT, "an offset leads outside it", e);
    } catch (CisternException e) {
      // What would be a caller's mistake is damage, when it is found stored.
      throw e.reason() == CisternException.Reason.INVALID ? corrupt("%s", e.getMessage()) : e;
    }
  }

  static <T> T required(@Nullable T table, String field) {
    if (table == null) {
      throw corrupt("it has no %s", field);
    }
    return table;
  }

  static int within(long value, long least, long greatest, String field) {
    return (int) withinLong(value, least, greatest, field);
  }

  static long withinLong(long value, long least, long greatest, String field) {
    if (value < least || value > greatest) {
      throw corrupt("%s is %d, and must be from %d to %d", field, value, least, greatest);
    }
    return value;
  }

  <T> List<T> vector(int length, IntFunction<T> element) {
    charge(2L * length);
    List<T> elements = new ArrayList<>(length);
    for (int i = 0; i < length; i++) {
      elements.add(element.apply(i));
    }
    return elements;
  }

  byte[] bytes(@Nullable ByteBuffer vector) {
    if (vector == null) {
      return new byte[0];
    }
    charge(vector.remaining());
    byte[] bytes = new byte[vector.remaining()];
    vector.get(bytes);
    return bytes;
  }

  /** Text that only describes, in which what is not UTF-8 does no harm. */
  String text(@Nullable ByteBuffer string) {
    return new String(bytes(string), UTF_8);
  }

  String name(@Nullable ByteBuffer string) {
    return Utf8.decode(ByteBuffer.wrap(bytes(string)))
        .orElseThrow(() -> corrupt("a name is not UTF-8"));
  }

  /** What an object says that a program must know. */
  record Features(List<String> reader, List<String> writer) {}

  /** Refuses a later format, and any reader feature but those {@code known} in such an object. */
  Features requirements(cistern.internal.fb.@Nullable Requirements stored, List<String> known) {
    var table = required(stored, "requirements");
    Requirements.checkVersion(table.formatVersion());
    List<String> reader = features(table.readerFeaturesLength(), table::readerFeatures);
    Requirements.checkFeatures(
        reader.stream().filter(name -> !known.contains(name)).toList(), "read");
    return new Features(reader, features(table.writerFeaturesLength(), table::writerFeatures));
  }

  private List<String> features(int length, IntFunction<String> feature) {
    return vector(
        length,
        i -> {
          String name = feature.apply(i);
          charge(name.length());
          return name;
        });
  }

  Commit commit(long version, @Nullable Write stored) {
    Write write = required(stored, "write");
    return new Commit(
        version,
        Names.checkWriteId(name(write.idAsByteBuffer())),
        Operation.values()[Math.min(write.operation(), Operation.OTHER.ordinal())],
        Micros.toInstant(write.time()),
        properties(write.metadataLength(), write::metadata),
        increment(write.increment()));
  }

  private @Nullable Increment increment(cistern.internal.fb.@Nullable Increment table) {
    if (table == null) {
      return null;
    }
    return new Increment(
        table.compared(),
        table.added(),
        table.changed(),
        table.removed(),
        table.unchanged(),
        table.bytes(),
        text(table.fullReasonAsByteBuffer()));
  }

  /** A version's layers. */
  List<Manifest.Layer> layers(int length, IntFunction<cistern.internal.fb.Layer> element) {
    List<Manifest.Layer> layers =
        vector(
            within(length, 1, Limits.LAYERS, "the number of layers"), i -> layer(element.apply(i)));
    if (layers.stream().map(Manifest.Layer::writeId).distinct().count() < layers.size()) {
      throw corrupt("it has a layer twice");
    }
    return layers;
  }

  Manifest.Layer layer(cistern.internal.fb.Layer table) {
    return new Manifest.Layer(
        Names.checkWriteId(name(table.writeIdAsByteBuffer())),
        within(table.length(), 0, Limits.METADATA_BYTES, "a range index's length"),
        (int) table.crc32c(),
        table.rows(),
        table.dead(),
        table.bytes());
  }

  Map<String, String> properties(int length, IntFunction<Property> element) {
    Map<String, String> properties = new HashMap<>();
    for (Property property : vector(length, element)) {
      properties.put(text(property.keyAsByteBuffer()), text(property.valueAsByteBuffer()));
    }
    return properties;
  }

  Schema schema(cistern.internal.fb.@Nullable Schema stored) {
    var table = required(stored, "schema");
    List<Column> columns = vector(table.columnsLength(), i -> column(table.columns(i), 0));
    List<Column> key =
        vector(
            table.keyLength(),
            i -> columns.get(within(table.key(i), 0, columns.size() - 1, "a key's position")));
    if (key.stream().anyMatch(Column::nullable)) {
      throw corrupt("a key column is nullable");
    }
    return new Schema(columns, key.stream().map(Column::name).toList(), table.partitionKey());
  }

  private Column column(cistern.internal.fb.Column table, int depth) {
    within(depth, 0, Limits.NESTING, "the nesting");
    return new Column(
        name(table.nameAsByteBuffer()),
        Kind.values()[within(table.kind(), 1, Kind.values().length, "a column's kind") - 1],
        table.nullable(),
        table.precision(),
        table.scale(),
        vector(table.fieldsLength(), i -> column(table.fields(i), depth + 1)));
  }

  private void charge(long bytes) {
    budget -= bytes;
    if (bytes < 0 || budget < 0) {
      throw corrupt("its vectors and strings are longer than it is");
    }
  }
}
