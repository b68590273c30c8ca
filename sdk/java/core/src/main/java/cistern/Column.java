package cistern;

import static cistern.internal.Errors.invalid;
import static java.util.stream.Collectors.joining;

import cistern.internal.Limits;
import cistern.internal.Utf8;
import java.io.Serializable;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A column of a table, or a field of a nested type. The factories make nullable ones.
 *
 * @param precision a decimal's digits, and otherwise 0
 * @param scale how many of those follow the point
 * @param fields a struct's fields, a list's {@code element}, or a map's {@code key} and {@code
 *     value}
 */
public record Column(
    String name, Kind kind, boolean nullable, int precision, int scale, List<Column> fields)
    implements Serializable {
  private static final int MAX_PRECISION = 38;
  private static final int MAX_INTEGER_PRECISION = 18;

  public Column {
    fields = List.copyOf(fields);
    if (Utf8.encode(name, "a column's name").length == 0) {
      throw invalid("a column or field has no name");
    }
    boolean digitsFit =
        kind == Kind.DECIMAL
            ? precision >= 1 && precision <= MAX_PRECISION && scale >= 0 && scale <= precision
            : precision == 0 && scale == 0;
    if (!digitsFit) {
      throw invalid("column \"%s\" cannot be %s(%d,%d)", name, kind, precision, scale);
    }
    List<String> names = fields.stream().map(Column::name).toList();
    boolean fieldsFit =
        switch (kind) {
          case LIST -> names.equals(List.of("element"));
          case MAP -> names.equals(List.of("key", "value")) && !fields.get(0).nullable();
          case STRUCT -> !names.isEmpty();
          default -> names.isEmpty();
        };
    if (!fieldsFit) {
      throw invalid("column \"%s\" cannot be a %s with the fields %s", name, kind, fields);
    }
    requireDistinct(names);
    if (depth(fields) > Limits.NESTING) {
      throw invalid("column \"%s\" is nested over %d deep", name, Limits.NESTING);
    }
  }

  public static Column of(String name, Kind kind) {
    return new Column(name, kind, true, 0, 0, List.of());
  }

  public static Column decimal(String name, int precision, int scale) {
    return new Column(name, Kind.DECIMAL, true, precision, scale, List.of());
  }

  /** A list of {@code element}, whose own name is dropped. */
  public static Column list(String name, Column element) {
    return new Column(name, Kind.LIST, true, 0, 0, List.of(element.named("element")));
  }

  public static Column struct(String name, List<Column> fields) {
    return new Column(name, Kind.STRUCT, true, 0, 0, fields);
  }

  /** A map from {@code key} to {@code value}, whose own names are dropped. */
  public static Column map(String name, Column key, Column value) {
    return new Column(
        name, Kind.MAP, true, 0, 0, List.of(key.named("key").notNull(), value.named("value")));
  }

  public Column notNull() {
    return new Column(name, kind, false, precision, scale, fields);
  }

  private Column named(String newName) {
    return new Column(newName, kind, nullable, precision, scale, fields);
  }

  /** Whether a value is stored as an integer, and not as a string of bytes. */
  public boolean storedAsInteger() {
    return switch (kind) {
      case STRING, BINARY, LIST, STRUCT, MAP -> false;
      case DECIMAL -> precision <= MAX_INTEGER_PRECISION;
      default -> true;
    };
  }

  /** Whether the types are the same, down to the names and nullability of nested fields. */
  public boolean hasTypeOf(Column other) {
    return kind == other.kind
        && precision == other.precision
        && scale == other.scale
        && fields.equals(other.fields);
  }

  /** The type as messages spell it, such as {@code list<decimal(9,2) not null>}. */
  public String typeName() {
    if (kind == Kind.DECIMAL) {
      return "decimal(" + precision + "," + scale + ")";
    }
    if (!kind.isNested()) {
      return kind.toString();
    }
    return fields.stream()
        .map(field -> kind == Kind.STRUCT ? field.toString() : field.typeAndNullability())
        .collect(joining(", ", kind + "<", ">"));
  }

  @Override
  public String toString() {
    return name + " " + typeAndNullability();
  }

  private String typeAndNullability() {
    return nullable ? typeName() : typeName() + " not null";
  }

  static void requireDistinct(List<String> names) {
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      if (!seen.add(name)) {
        throw invalid("the name \"%s\" is there twice", name);
      }
    }
  }

  private static int depth(List<Column> fields) {
    return fields.stream().mapToInt(field -> 1 + depth(field.fields)).max().orElse(0);
  }
}
