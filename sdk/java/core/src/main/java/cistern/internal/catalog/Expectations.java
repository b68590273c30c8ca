package cistern.internal.catalog;

import static cistern.internal.Errors.conflict;

import cistern.Commit;
import cistern.Store;
import java.util.Map;
import java.util.Optional;

/** Keeps a job off a table whose metadata says that its rows mean something else. */
public final class Expectations {
  private Expectations() {}

  /** {@code found} is empty if there is no table. */
  public static void check(Map<String, String> expected, Store store, Optional<Commit> found) {
    expected.forEach(
        (name, wanted) -> {
          String value = found.map(commit -> commit.metadata().get(name)).orElse(null);
          if (!wanted.equals(value)) {
            String has = value == null ? "has no such key" : "has \"" + value + '"';
            throw conflict(
                "the metadata \"%s\" is expected to be \"%s\", but %s %s",
                name, wanted, store, found.isEmpty() ? "has no table" : has);
          }
        });
  }
}
