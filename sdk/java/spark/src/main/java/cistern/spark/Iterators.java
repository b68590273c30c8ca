package cistern.spark;

import java.util.Iterator;
import java.util.function.Function;

/** What Guava would give, if Spark's lines agreed on it. */
final class Iterators {
  private Iterators() {}

  static <T, R> Iterator<R> map(Iterator<T> items, Function<T, R> function) {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return items.hasNext();
      }

      @Override
      public R next() {
        return function.apply(items.next());
      }
    };
  }
}
