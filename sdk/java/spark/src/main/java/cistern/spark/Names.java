package cistern.spark;

import static cistern.internal.Errors.invalid;

import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.sql.SparkSession;

/** Spark's rule for when two names of columns are the same. */
record Names(boolean caseSensitive) implements Serializable {
  static Names of(SparkSession spark) {
    return new Names(spark.sessionState().conf().caseSensitiveAnalysis());
  }

  boolean same(String a, String b) {
    return caseSensitive ? a.equals(b) : a.equalsIgnoreCase(b);
  }

  /** The position of a name, or -1. */
  int find(String name, List<String> among) {
    int found = -1;
    for (int i = 0; i < among.size(); i++) {
      if (same(name, among.get(i))) {
        if (found >= 0) {
          throw invalid("\"%s\" could be \"%s\" or \"%s\"", name, among.get(found), among.get(i));
        }
        found = i;
      }
    }
    return found;
  }

  void requireDistinct(List<String> names, String place) {
    Set<String> seen =
        caseSensitive ? new TreeSet<>() : new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (String name : names) {
      if (!seen.add(name)) {
        throw invalid("the name \"%s\" is in %s twice", name, place);
      }
    }
  }
}
