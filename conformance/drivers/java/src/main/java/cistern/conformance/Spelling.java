package cistern.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.ZoneOffset.UTC;
import static java.time.temporal.ChronoUnit.MICROS;

import cistern.Column;
import cistern.Kind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.AbstractMap.SimpleEntry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Converts between the protocol's values, as Gson has them, and the core's Java objects. */
final class Spelling {
  private static final HexFormat HEX = HexFormat.of();

  private Spelling() {}

  /** Parses a row, the first columns of a key, or a list's elements. */
  static List<@Nullable Object> parseAll(List<Column> columns, List<?> spelled) {
    return convertAll(columns, spelled, Spelling::parse);
  }

  /** Spells what was read with {@link #withRawStrings}. */
  static List<@Nullable Object> spellAll(List<Column> columns, List<?> values) {
    return convertAll(columns, values, Spelling::spell);
  }

  /** Binary is stored as a string is, and reads with no bytes replaced. */
  static Column withRawStrings(Column c) {
    Kind kind = c.kind() == Kind.STRING ? Kind.BINARY : c.kind();
    List<Column> fields = c.fields().stream().map(Spelling::withRawStrings).toList();
    return new Column(c.name(), kind, c.nullable(), c.precision(), c.scale(), fields);
  }

  private static List<@Nullable Object> convertAll(
      List<Column> columns, List<?> values, BiFunction<Column, Object, Object> convert) {
    List<@Nullable Object> converted = new ArrayList<>();
    for (Object value : values) {
      Column column = columns.get(converted.size() % columns.size());
      converted.add(value == null ? null : convert.apply(column, value));
    }
    return converted;
  }

  private static Object parse(Column column, Object spelled) {
    List<Column> fields = column.fields();
    return switch (column.kind()) {
      case BOOL -> spelled;
      case INT8, INT16, INT32 -> ((Number) spelled).intValue();
      case INT64, UINT64 -> new BigInteger((String) spelled);
      case DATE -> LocalDate.ofEpochDay(((Number) spelled).intValue());
      case TIMESTAMP -> instant((String) spelled);
      case TIMESTAMP_NTZ -> LocalDateTime.ofInstant(instant((String) spelled), UTC);
      case STRING ->
          spelled instanceof Map<?, ?> raw ? HEX.parseHex((String) raw.get("hex")) : spelled;
      case BINARY -> HEX.parseHex((String) spelled);
      case FLOAT32 -> Float.intBitsToFloat(HexFormat.fromHexDigits((String) spelled));
      case FLOAT64 -> Double.longBitsToDouble(HexFormat.fromHexDigitsToLong((String) spelled));
      case DECIMAL -> new BigDecimal((String) spelled);
      case LIST -> parseAll(fields, (List<?>) spelled);
      case STRUCT -> byName(fields, parseAll(fields, (List<?>) spelled));
      case MAP ->
          ((List<?>) spelled)
              .stream()
                  .map(entry -> parseAll(fields, (List<?>) entry))
                  .map(pair -> new SimpleEntry<>(pair.get(0), pair.get(1)))
                  .toList();
    };
  }

  private static Object spell(Column column, Object value) {
    List<Column> fields = column.fields();
    return switch (column.kind()) {
      case BOOL, INT8, INT16, INT32 -> value;
      case INT64, UINT64 -> value.toString();
      case DATE -> ((LocalDate) value).toEpochDay();
      case TIMESTAMP -> micros((Instant) value);
      case TIMESTAMP_NTZ -> micros(((LocalDateTime) value).toInstant(UTC));
      case STRING -> text((byte[]) value);
      case BINARY -> HEX.formatHex((byte[]) value);
      case FLOAT32 -> HEX.toHexDigits(Float.floatToRawIntBits((Float) value));
      case FLOAT64 -> HEX.toHexDigits(Double.doubleToRawLongBits((Double) value));
      case DECIMAL -> ((BigDecimal) value).toPlainString();
      case LIST -> spellAll(fields, (List<?>) value);
      case STRUCT ->
          spellAll(fields, fields.stream().map(f -> ((Map<?, ?>) value).get(f.name())).toList());
      case MAP -> ((List<?>) value).stream().map(e -> pair(fields, (Map.Entry<?, ?>) e)).toList();
    };
  }

  private static Map<String, @Nullable Object> byName(List<Column> fields, List<?> values) {
    Map<String, @Nullable Object> struct = new HashMap<>();
    fields.forEach(field -> struct.put(field.name(), values.get(struct.size())));
    return struct;
  }

  private static Object pair(List<Column> fields, Map.Entry<?, ?> entry) {
    return spellAll(fields, Arrays.asList(entry.getKey(), entry.getValue()));
  }

  private static Instant instant(String micros) {
    return Instant.EPOCH.plus(Long.parseLong(micros), MICROS);
  }

  private static String micros(Instant instant) {
    // The product wraps for the earliest second, and the sum wraps back.
    return Long.toString(instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000);
  }

  private static Object text(byte[] bytes) {
    String text = new String(bytes, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), bytes) ? text : Map.of("hex", HEX.formatHex(bytes));
  }
}
