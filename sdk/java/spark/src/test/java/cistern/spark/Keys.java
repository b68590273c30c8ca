package cistern.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE_TIME;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Random;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;

/** The types of key, with random values of each as Spark's rows hold them. */
enum Keys {
  BOOL("boolean"),
  INT8("tinyint"),
  INT16("smallint"),
  INT32("int"),
  INT64("bigint"),
  UINT64("decimal(20,0)"),
  DATE("date"),
  TIMESTAMP("timestamp"),
  TIMESTAMP_NTZ("timestamp_ntz"),
  STRING("string"),
  BINARY("binary");

  /** Letters of one to four bytes, among them two that UTF-16 orders otherwise than UTF-8. */
  private static final int[] LETTERS = {'a', 'b', 'Z', 0xe9, 0x4e16, 0xff21, 0x10000, 0x1f30d};

  private static final Instant FIRST = Instant.parse("0001-01-01T00:00:00Z");
  private static final int DAYS = 3_650_000;

  final String sqlType;

  Keys(String sqlType) {
    this.sqlType = sqlType;
  }

  StructField field(String name) {
    String metadata = this == UINT64 ? "{\"cistern.uint64\": true}" : "{}";
    return new StructField(name, DataType.fromDDL(sqlType), true, Metadata.fromJson(metadata));
  }

  String cisternType() {
    return name().toLowerCase(Locale.ROOT);
  }

  Object next(Random random) {
    long number = random.nextLong() >> random.nextInt(2) * random.nextInt(Long.SIZE);
    Instant time =
        FIRST
            .plus(random.nextInt(DAYS), ChronoUnit.DAYS)
            .plus(random.nextLong(86_400_000_000L), ChronoUnit.MICROS);
    return switch (this) {
      case BOOL -> random.nextBoolean();
      case INT8 -> (byte) number;
      case INT16 -> (short) number;
      case INT32 -> (int) number;
      case INT64 -> number;
      case UINT64 -> new BigDecimal(Long.toUnsignedString(number));
      case DATE -> LocalDate.ofInstant(time, ZoneOffset.UTC);
      case TIMESTAMP -> time;
      case TIMESTAMP_NTZ -> LocalDateTime.ofInstant(time, ZoneOffset.UTC);
      case STRING -> {
        int[] letters =
            random.ints(random.nextInt(6), 0, LETTERS.length).map(i -> LETTERS[i]).toArray();
        yield new String(letters, 0, letters.length);
      }
      case BINARY -> {
        byte[] bytes = new byte[random.nextInt(10)];
        random.nextBytes(bytes);
        yield bytes;
      }
    };
  }

  /** A value as the command line reads it. */
  static String json(Object value) {
    if (value instanceof Number || value instanceof Boolean) {
      return value.toString();
    } else if (value instanceof byte[] bytes) {
      return '"' + Base64.getEncoder().encodeToString(bytes) + '"';
    }
    return "\"" + (value instanceof LocalDateTime t ? ISO_LOCAL_DATE_TIME.format(t) : value) + '"';
  }

  /** A value as SQL. Text may be given as bytes that are not UTF-8. */
  String sql(Object value) {
    Object exact = this == STRING && value instanceof String text ? text.getBytes(UTF_8) : value;
    String literal =
        exact instanceof byte[] bytes ? "X'" + HexFormat.of().formatHex(bytes) : "'" + exact;
    return "CAST(" + literal + "' AS " + sqlType + ")";
  }
}
