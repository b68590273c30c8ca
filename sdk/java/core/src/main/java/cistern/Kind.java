package cistern;

import java.util.Locale;

/** A column's type, without its parameters. The order is that of {@code schema/common.fbs}. */
public enum Kind {
  BOOL,
  INT8,
  INT16,
  INT32,
  INT64,
  UINT64,
  DATE,
  TIMESTAMP,
  TIMESTAMP_NTZ,
  STRING,
  BINARY,
  FLOAT32,
  FLOAT64,
  DECIMAL,
  LIST,
  STRUCT,
  MAP;

  public boolean mayBeKey() {
    return compareTo(BINARY) <= 0;
  }

  public boolean isNested() {
    return compareTo(LIST) >= 0;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
