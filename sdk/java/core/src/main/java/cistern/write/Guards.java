package cistern.write;

import static cistern.CisternException.Reason.CORRUPT;
import static cistern.CisternException.Reason.NO_VERSION;

import cistern.CisternException;
import cistern.Column;
import cistern.Increment;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.Editions;
import cistern.internal.catalog.Version;
import cistern.internal.format.Manifest;
import cistern.internal.format.RangeIndex;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Refuses a rebuild that is most likely a mistake: SPEC.md, sections 10.10 and 10.13. */
final class Guards {
  /** Counting goes on this far after the answer is known, to give the user a true figure. */
  private static final long ROWS_WORTH_COUNTING = 10_000_000;

  private final Store store;
  private final Manifest base;
  private final RangeIndex write;
  private final long writeRows;
  private final List<Long> valueCounts;
  private final Optional<String> reusedEdition;

  // What is known of the base's rows: at first from its manifest and range indexes alone.
  private long leastRows;
  private long mostRows;
  private final Set<String> withValues = new HashSet<>();

  private Guards(Store store, Version current, Finished finished) {
    this.store = store;
    base = current.manifest();
    write = finished.index();
    writeRows = finished.rows();
    valueCounts = finished.valueCounts();
    reusedEdition = write.write().edition().flatMap(edition -> reuse(current, edition));
    for (Manifest.Layer layer : base.layers()) {
      leastRows = Math.max(leastRows - layer.dead(), layer.rows());
      mostRows += layer.rows();
    }
    Increment found = write.write().increment();
    if (found != null && found.compared()) {
      leastRows = found.changed() + found.removed() + found.unchanged();
      mostRows = leastRows;
    }
  }

  /** Throws a conflict that has all that is wrong. */
  static void check(Store store, Version base, Finished write, Workers workers) {
    new Guards(store, base, write).check(workers);
  }

  private void check(Workers workers) {
    try {
      resolveDoubts(workers);
    } catch (CisternException e) {
      // A version that has expired meanwhile is as good as missing, and makes the commit start
      // over.
      if (e.reason() != CORRUPT && e.reason() != NO_VERSION) {
        throw e;
      }
      List<String> seen = faults();
      seen.add("the table cannot be read to check the rebuild: " + e.getMessage());
      throw new CisternException(
          CORRUPT, String.join("; ", seen) + ". Force skips the check: " + howToForce(), e);
    }
    List<String> faults = faults();
    if (!faults.isEmpty()) {
      throw Errors.conflict(
          "the rebuild is refused: %s. If that is meant, %s",
          String.join("; ", faults), howToForce());
    }
  }

  /** Reads the base's rows only for what its bounds and counts leave open. */
  private void resolveDoubts(Workers workers) {
    List<String> doubtful = judgeByCounts(emptiedColumns());
    boolean counts = losesOverHalfOf(leastRows) != losesOverHalfOf(mostRows);
    if (!counts && doubtful.isEmpty()) {
      return;
    }
    long enough = counts ? Math.max(2 * writeRows + 1, ROWS_WORTH_COUNTING) : 0;
    SurveyTask.Result found = Survey.run(store, base.version(), enough, doubtful, workers);
    withValues.addAll(found.withValues());
    if (found.rows() < enough) {
      leastRows = found.rows();
      mostRows = found.rows();
    } else if (counts) {
      leastRows = enough;
    }
  }

  private boolean losesOverHalfOf(long rows) {
    return 2 * writeRows < rows;
  }

  /** The base's columns that the write has, and is null in throughout. */
  private List<String> emptiedColumns() {
    List<String> names = new ArrayList<>();
    List<Column> columns = write.schema().columns();
    for (int i = 0; i < columns.size() && writeRows > 0; i++) {
      String name = columns.get(i).name();
      if (valueCounts.get(i) == 0 && base.schema().column(name).isPresent()) {
        names.add(name);
      }
    }
    return names;
  }

  /** Notes the columns in which the base surely has values, and returns those in which it may. */
  private List<String> judgeByCounts(List<String> columns) {
    if (columns.isEmpty()) {
      return columns;
    }
    List<RangeIndex> indexes = new Catalog(store).layers(base);
    Set<String> possible = new HashSet<>();
    long recordsAbove = 0;
    for (int at = indexes.size() - 1; at >= 0; at--) {
      RangeIndex index = indexes.get(at);
      Manifest.Layer layer = base.layers().get(at);
      List<Column> own = index.schema().columns();
      boolean counted = !index.valueCounts().isEmpty();
      for (int i = 0; i < own.size() && layer.rows() > 0; i++) {
        if (!counted || index.valueCounts().get(i) > 0) {
          possible.add(own.get(i).name());
        }
        if (counted && index.valueCounts().get(i) > recordsAbove) {
          withValues.add(own.get(i).name());
        }
      }
      recordsAbove += layer.rows() + layer.dead();
    }
    possible.removeAll(withValues);
    return columns.stream().filter(possible::contains).toList();
  }

  private List<String> faults() {
    List<String> faults = new ArrayList<>(SchemaChanges.between(base.schema(), write.schema()));
    if (losesOverHalfOf(leastRows)) {
      String had = (leastRows == mostRows ? "" : "at least ") + leastRows;
      faults.add("it would leave " + writeRows + " rows of " + had);
    }
    for (String name : emptiedColumns()) {
      if (withValues.contains(name)) {
        faults.add(
            "it leaves column \"" + name + "\" null in every row, and the table has values in it");
      }
    }
    reusedEdition.ifPresent(faults::add);
    return faults;
  }

  /** One name would stand for two runs. */
  private Optional<String> reuse(Version current, String edition) {
    return new Editions(new Catalog(store), current)
        .newest(edition)
        .map(
            found ->
                "version %s already has the edition \"%s\""
                    .formatted(found.manifest().version(), edition));
  }

  private String howToForce() {
    return "run `cistern publish %s %s --force`, or write it again with the option force"
        .formatted(store, write.write().writeId());
  }
}
