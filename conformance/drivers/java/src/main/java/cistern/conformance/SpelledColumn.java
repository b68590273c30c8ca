package cistern.conformance;

import cistern.Column;
import cistern.Kind;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A column as the protocol spells it. */
record SpelledColumn(
    String name,
    String type,
    boolean nullable,
    int precision,
    int scale,
    @Nullable List<SpelledColumn> fields) {

  static List<SpelledColumn> spell(List<Column> columns) {
    return columns.stream().map(SpelledColumn::spell).toList();
  }

  private static SpelledColumn spell(Column c) {
    return new SpelledColumn(
        c.name(), c.kind().toString(), c.nullable(), c.precision(), c.scale(), spell(c.fields()));
  }

  static List<Column> parse(@Nullable List<SpelledColumn> spelled) {
    return spelled == null ? List.of() : spelled.stream().map(SpelledColumn::toColumn).toList();
  }

  private Column toColumn() {
    Kind kind = Kind.valueOf(type.toUpperCase(Locale.ROOT));
    return new Column(name, kind, nullable, precision, scale, parse(fields));
  }
}
