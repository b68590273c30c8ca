package cistern.internal.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import cistern.Column;
import cistern.Commit;
import cistern.Increment;
import cistern.Schema;
import cistern.internal.Errors;
import cistern.internal.Limits;
import cistern.internal.Micros;
import cistern.internal.fb.Property;
import cistern.internal.fb.Write;
import com.google.flatbuffers.FlatBufferBuilder;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;

/** Encodes what manifests and range indexes share. Each method returns its table's offset. */
final class EnvelopeWriter {
  final FlatBufferBuilder builder = new FlatBufferBuilder();

  byte[] finish(String magic, int root) {
    builder.finish(root);
    byte[] body = builder.sizedByteArray();
    return ByteBuffer.allocate(checkSize(EnvelopeReader.HEADER_BYTES + body.length))
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(magic.getBytes(US_ASCII))
        .putInt(Crc.of(body, 0, body.length))
        .put(body)
        .array();
  }

  <T> int vector(Collection<T> elements, ToIntFunction<T> table) {
    return builder.createVectorOfTables(
        elements.stream().mapToInt(table).map(EnvelopeWriter::checkSize).toArray());
  }

  int string(String text) {
    return builder.createString(text);
  }

  int requirements(List<String> readerFeatures, List<String> writerFeatures) {
    return cistern.internal.fb.Requirements.createRequirements(
        builder, Requirements.FORMAT_VERSION, features(readerFeatures), features(writerFeatures));
  }

  private int features(List<String> names) {
    return names.isEmpty() ? 0 : vector(names, this::string);
  }

  int write(Commit commit) {
    return Write.createWrite(
        builder,
        string(commit.writeId()),
        commit.operation().ordinal(),
        Micros.exactly(commit.time()),
        properties(commit.metadata()),
        commit.increment() == null ? 0 : increment(commit.increment()));
  }

  private int increment(Increment increment) {
    return cistern.internal.fb.Increment.createIncrement(
        builder,
        increment.compared(),
        increment.added(),
        increment.changed(),
        increment.removed(),
        increment.unchanged(),
        increment.bytes(),
        string(increment.fullReason()));
  }

  int layer(Manifest.Layer layer) {
    return cistern.internal.fb.Layer.createLayer(
        builder,
        string(layer.writeId()),
        layer.length(),
        layer.crc(),
        layer.rows(),
        layer.bytes(),
        layer.dead());
  }

  int properties(Map<String, String> properties) {
    return vector(
        new TreeMap<>(properties).entrySet(),
        entry ->
            Property.createProperty(builder, string(entry.getKey()), string(entry.getValue())));
  }

  int schema(Schema schema) {
    List<String> names = schema.columns().stream().map(Column::name).toList();
    int[] key = schema.key().stream().mapToInt(names::indexOf).toArray();
    return cistern.internal.fb.Schema.createSchema(
        builder,
        vector(schema.columns(), this::column),
        cistern.internal.fb.Schema.createKeyVector(builder, key),
        schema.partitionKey());
  }

  private int column(Column column) {
    return cistern.internal.fb.Column.createColumn(
        builder,
        string(column.name()),
        column.kind().ordinal() + 1,
        column.nullable(),
        column.precision(),
        column.scale(),
        column.fields().isEmpty() ? 0 : vector(column.fields(), this::column));
  }

  /** A table's offset is also the size so far. */
  private static int checkSize(int size) {
    if (size > Limits.METADATA_BYTES) {
      throw Errors.invalid("a manifest or range index would pass the limit of 256 MiB");
    }
    return size;
  }
}
