package cistern.spark;

import cistern.Column;
import cistern.internal.Domain;
import cistern.spark.KeyBox.Interval;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Finds boxes that hold every key that Spark's predicates let through. They may overlap, and may
 * hold more, since Spark still tests each row.
 *
 * <p>It reads Catalyst's expressions, whose literals are exact. The {@code Filter} API turns them
 * into Java's strings and dates, which lose bytes that are not UTF-8 and some days before 1583.
 */
final class KeyFilter {
  /** An AND multiplies out to at most this many boxes, or to as many as one side has. */
  private static final int MAX_PRODUCT = 10_000;

  private static final List<DataType> INTEGERS =
      List.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private final List<Column> key;
  private final List<String> keyNames;
  private final Names names;
  private final KeyBox all;

  KeyFilter(List<Column> key, Names names) {
    this.key = key;
    this.keyNames = key.stream().map(Column::name).toList();
    this.names = names;
    this.all = KeyBox.all(key.size());
  }

  List<KeyBox> allOf(List<Expression> predicates) {
    List<List<KeyBox>> terms = new ArrayList<>(predicates.stream().map(this::boxes).toList());
    if (terms.stream().anyMatch(List::isEmpty)) {
      return List.of();
    }
    // Leading columns narrow a read the most, so they are the first to be multiplied out.
    terms.sort(Comparator.comparingInt(term -> term.get(0).firstNarrowed()));
    List<KeyBox> product = List.of(all);
    for (List<KeyBox> term : terms) {
      boolean fits = product.size() == 1 || (long) product.size() * term.size() <= MAX_PRODUCT;
      List<KeyBox> factor = fits ? term : term.stream().reduce(KeyBox::hull).stream().toList();
      product =
          product.stream()
              .flatMap(box -> factor.stream().map(box::intersect))
              .filter(box -> !box.isEmpty())
              .toList();
    }
    return product;
  }

  boolean narrows(Expression predicate) {
    return !boxes(predicate).contains(all);
  }

  /** Which column of the key an expression is, perhaps as a wider integer; or else -1. */
  int position(Expression subject) {
    if (subject instanceof Cast cast && widens(cast.child().dataType(), cast.dataType())) {
      return position(cast.child());
    }
    return subject instanceof Attribute column ? names.find(column.name(), keyNames) : -1;
  }

  private static boolean widens(DataType from, DataType to) {
    return INTEGERS.contains(from) && INTEGERS.indexOf(from) <= INTEGERS.indexOf(to);
  }

  private List<KeyBox> boxes(Expression predicate) {
    if (predicate instanceof And and) {
      return allOf(List.of(and.left(), and.right()));
    } else if (predicate instanceof Or or) {
      return Expressions.operands(or, Or.class).stream()
          .flatMap(operand -> boxes(operand).stream())
          .toList();
    } else if (predicate instanceof BinaryComparison comparison) {
      return compared(comparison);
    } else if (predicate instanceof InSet in) {
      return among(in.child(), Scala.toList(in.hset()));
    } else if (predicate instanceof In in && in.inSetConvertible()) {
      List<?> literals = Scala.seq(in, "list");
      return among(in.value(), literals.stream().map(each -> ((Literal) each).value()).toList());
    } else if (predicate instanceof StartsWith test
        && test.right() instanceof Literal literal
        && literal.value() instanceof UTF8String start) {
      return narrow(test.left(), column -> Stream.of(startingWith(start.getBytes())));
    } else if (predicate instanceof Not not) {
      return among(not.child(), List.of(false));
    }
    return among(predicate, List.of(true));
  }

  private List<KeyBox> compared(BinaryComparison test) {
    boolean flipped = test.left() instanceof Literal;
    Expression subject = flipped ? test.right() : test.left();
    if (!((flipped ? test.left() : test.right()) instanceof Literal literal)
        || literal.value() == null) {
      return List.of(all);
    }
    Object value = literal.value();
    boolean less = test instanceof LessThan || test instanceof LessThanOrEqual;
    boolean greater = test instanceof GreaterThan || test instanceof GreaterThanOrEqual;
    if (!less && !greater) {
      boolean equal = test instanceof EqualTo || test instanceof EqualNullSafe;
      return equal ? among(subject, List.of(value)) : List.of(all);
    }
    boolean strict = test instanceof LessThan || test instanceof GreaterThan;
    return narrow(
        subject,
        column -> {
          Interval at = at(column, value);
          return Stream.of(
              less != flipped
                  ? new Interval(Cut.BOTTOM, strict ? at.low() : at.high())
                  : new Interval(strict ? at.high() : at.low(), Cut.TOP));
        });
  }

  private List<KeyBox> among(Expression subject, List<? extends @Nullable Object> values) {
    if (subject.dataType() instanceof StructType type) {
      return amongTuples(positions(subject, type), type, values);
    }
    return narrow(
        subject, column -> values.stream().filter(Objects::nonNull).map(v -> at(column, v)));
  }

  private List<KeyBox> amongTuples(
      int[] positions, StructType type, List<? extends @Nullable Object> tuples) {
    List<KeyBox> boxes = new ArrayList<>();
    for (Object tuple : tuples) {
      if (tuple instanceof InternalRow fields) {
        KeyBox box = all;
        for (int i = 0; i < positions.length; i++) {
          if (positions[i] >= 0) {
            Object value = fields.get(i, type.fields()[i].dataType());
            box = box.narrowed(positions[i], at(key.get(positions[i]), value));
          }
        }
        boxes.add(box);
      }
    }
    boxes.removeIf(KeyBox::isEmpty);
    return boxes;
  }

  /** The {@link #position} of each field of a struct. Spark casts one to match a list's type. */
  private int[] positions(Expression struct, StructType type) {
    int[] positions = new int[type.size()];
    Arrays.fill(positions, -1);
    if (struct instanceof CreateNamedStruct) {
      List<?> fields = Scala.seq(struct, "valExprs");
      Arrays.setAll(positions, i -> position((Expression) fields.get(i)));
    } else if (struct instanceof Cast cast && cast.child().dataType() instanceof StructType inner) {
      int[] within = positions(cast.child(), inner);
      for (int i = 0; i < positions.length; i++) {
        DataType from = inner.fields()[i].dataType();
        DataType to = type.fields()[i].dataType();
        positions[i] = from.equals(to) || widens(from, to) ? within[i] : -1;
      }
    }
    return positions;
  }

  /** A box for each interval, if the subject is a key column. */
  private List<KeyBox> narrow(Expression subject, Function<Column, Stream<Interval>> intervals) {
    int position = position(subject);
    if (position < 0) {
      return List.of(all);
    }
    return intervals
        .apply(key.get(position))
        .filter(interval -> !interval.isEmpty())
        .map(interval -> all.narrowed(position, interval))
        .toList();
  }

  /**
   * Where one of Spark's values lies among a column's. It is empty if the column cannot hold it.
   */
  static Interval at(Column column, @Nullable Object value) {
    if (value == null) {
      return Interval.BELOW_ALL;
    }
    return switch (column.kind()) {
      case BOOL -> Interval.point((Boolean) value ? 1L : 0L);
      case STRING -> Interval.point(((UTF8String) value).getBytes());
      case BINARY -> Interval.point(value);
      case UINT64 -> atUnsigned(((Decimal) value).toJavaBigInteger());
      default -> atSigned(Domain.of(column), ((Number) value).longValue());
    };
  }

  private static Interval atSigned(Domain domain, long value) {
    if (domain.has(value)) {
      return Interval.point(value);
    }
    return value < 0 ? Interval.BELOW_ALL : Interval.ABOVE_ALL;
  }

  private static Interval atUnsigned(BigInteger value) {
    if (value.signum() < 0) {
      return Interval.BELOW_ALL;
    }
    return value.bitLength() > Long.SIZE
        ? Interval.ABOVE_ALL
        : Interval.point(value.longValue() ^ Long.MIN_VALUE);
  }

  private static Interval startingWith(byte[] start) {
    int length = start.length;
    while (length > 0 && start[length - 1] == (byte) 0xff) {
      length--;
    }
    if (length == 0) {
      return new Interval(Cut.below(start), Cut.TOP);
    }
    byte[] next = Arrays.copyOf(start, length);
    next[length - 1]++;
    return new Interval(Cut.below(start), Cut.below(next));
  }
}
