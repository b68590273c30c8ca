package cistern;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.AbstractMap.SimpleImmutableEntry;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Seeded types and values, shaped to bring out each encoding and its edges. */
final class RandomValues {
  private static final List<String> PIECES =
      List.of("", "a", "b", "\0", "ab\0", "\uffff", "\ud83d\ude00", "shared/prefix/", "\u00e9");

  private final Random random;

  RandomValues(Random random) {
    this.random = random;
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  Column keyColumn(String name) {
    return Column.of(name, pick(Stream.of(Kind.values()).filter(Kind::mayBeKey).toList()));
  }

  Column column(String name, int depth) {
    Kind kind = pick(Stream.of(Kind.values()).filter(k -> depth < 2 || !k.isNested()).toList());
    int precision = 1 + random.nextInt(38);
    Column column =
        switch (kind) {
          case DECIMAL -> Column.decimal(name, precision, random.nextInt(precision + 1));
          case LIST -> Column.list(name, column("x", depth + 1));
          case MAP -> Column.map(name, column("x", depth + 1), column("x", depth + 1));
          case STRUCT -> Column.struct(name, List.of(column("a", depth + 1), column("b", 2)));
          default -> Column.of(name, kind);
        };
    return random.nextInt(4) == 0 ? column.notNull() : column;
  }

  /** One column's values, which keep to one style: few or many, near or far, null or not. */
  Supplier<@Nullable Object> source(Column column) {
    int nullsInTen = column.nullable() ? pick(List.of(0, 0, 3, 10)) : 0;
    Supplier<Object> values = present(column, integers());
    return () -> random.nextInt(10) < nullsInTen ? null : values.get();
  }

  private Supplier<Long> integers() {
    long base = pick(List.of(0L, -5L, Long.MIN_VALUE, Long.MAX_VALUE - 40, random.nextLong()));
    long step = pick(List.of(1L, 1L, 7L, 1_000_000L, 1L << 55, Long.MAX_VALUE, Long.MIN_VALUE));
    int spread = pick(List.of(1, 2, 5, 40, 100_000));
    long[] counted = {0};
    return switch (random.nextInt(5)) {
      case 0 -> () -> random.nextLong() >> random.nextInt(64);
      case 1 -> () -> base + step * counted[0]++;
      default -> () -> base + step * random.nextInt(spread);
    };
  }

  private Supplier<Object> present(Column column, Supplier<Long> bits) {
    List<Supplier<@Nullable Object>> fields = column.fields().stream().map(this::source).toList();
    return switch (column.kind()) {
      case BOOL -> () -> (bits.get() & 1) == 1;
      case INT8 -> () -> bits.get().byteValue();
      case INT16 -> () -> bits.get().shortValue();
      case INT32 -> () -> bits.get().intValue();
      case INT64 -> bits::get;
      case UINT64 -> () -> new BigInteger(Long.toUnsignedString(bits.get()));
      case DATE -> () -> LocalDate.ofEpochDay(bits.get().intValue());
      case TIMESTAMP -> () -> instant(bits.get());
      case TIMESTAMP_NTZ -> () -> LocalDateTime.ofInstant(instant(bits.get()), ZoneOffset.UTC);
      case STRING -> () -> text(bits.get());
      case BINARY -> () -> text(bits.get()).getBytes(UTF_8);
      case FLOAT32 -> () -> Float.intBitsToFloat(bits.get().intValue());
      case FLOAT64 -> () -> Double.longBitsToDouble(bits.get());
      case DECIMAL ->
          () ->
              new BigDecimal(
                  BigInteger.valueOf(bits.get())
                      .pow(3)
                      .remainder(BigInteger.TEN.pow(column.precision())),
                  column.scale());
      case LIST -> () -> Stream.generate(fields.get(0)).limit(random.nextInt(4)).toList();
      case MAP ->
          () ->
              Stream.generate(
                      () -> new SimpleImmutableEntry<>(fields.get(0).get(), fields.get(1).get()))
                  .limit(random.nextInt(3))
                  .toList();
      case STRUCT ->
          () -> {
            Map<String, @Nullable Object> struct = new LinkedHashMap<>();
            for (int i = 0; i < fields.size(); i++) {
              struct.put(column.fields().get(i).name(), fields.get(i).get());
            }
            return struct;
          };
    };
  }

  private static Instant instant(long micros) {
    return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
  }

  private static String text(long seed) {
    Random letters = new Random(seed * 0x9e3779b97f4a7c15L);
    return IntStream.range(0, letters.nextInt(50) == 0 ? 90 : letters.nextInt(6))
        .mapToObj(i -> PIECES.get(letters.nextInt(PIECES.size())))
        .collect(Collectors.joining());
  }

  /** Spark SQL's order of two values of one key type. */
  @SuppressWarnings("unchecked")
  static int compare(Object a, Object b) {
    if (a instanceof String text) {
      return compare(text.getBytes(UTF_8), ((String) b).getBytes(UTF_8));
    }
    return a instanceof byte[] bytes
        ? Arrays.compareUnsigned(bytes, (byte[]) b)
        : ((Comparable<Object>) a).compareTo(b);
  }

  /** Text that is equal only for equal values, since arrays are not. */
  static String show(@Nullable Object value) {
    if (value instanceof List<?> list) {
      return list.stream().map(RandomValues::show).toList().toString();
    } else if (value instanceof Map<?, ?> map) {
      return show(List.copyOf(map.entrySet()));
    } else if (value instanceof Map.Entry<?, ?> entry) {
      return show(entry.getKey()) + "=" + show(entry.getValue());
    } else if (value instanceof byte[] bytes) {
      return Arrays.toString(bytes);
    }
    return value == null ? "null" : value.getClass().getSimpleName() + ":" + value;
  }
}
