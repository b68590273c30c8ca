package cistern.read;

import cistern.Store;
import java.util.function.IntFunction;

/**
 * Where a layer's pieces come from, who reads them, and where they are kept.
 *
 * @param shelves makes the shelf of a file with so many leaves
 */
record Source(Store store, boolean mayMap, Loader loader, IntFunction<Shelf> shelves) {
  /** That of a layer which is in no {@link Table}. */
  static Source plain(Store store, boolean mayMap) {
    return new Source(store, mayMap, Loader.CALLER, Shelf.Soft::new);
  }
}
