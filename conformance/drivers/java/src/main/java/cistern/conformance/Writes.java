package cistern.conformance;

import static java.util.stream.Collectors.groupingBy;

import cistern.Column;
import cistern.Compression;
import cistern.Layout;
import cistern.Partitioner;
import cistern.Schema;
import cistern.Store;
import cistern.cell.Cells;
import cistern.cell.Values;
import cistern.write.Part;
import cistern.write.PartitionWriter;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The requests that write. This sorts and partitions the rows as Spark would; the core checks. */
final class Writes {
  private Writes() {}

  /** Returns the write's id. */
  static String serve(Request request) {
    Store store = request.store();
    Schema schema =
        new Schema(SpelledColumn.parse(request.columns), request.key, request.partitionKey);
    Layout layout =
        new Layout(
            Partitioner.valueOf(constant(request.partitioner)),
            request.partitions,
            Compression.valueOf(constant(request.compression)),
            request.blockSize);
    Write write = Write.begin(store, schema, options(request, layout));
    if (write.isReplay()) {
      return "";
    }
    List<Cells> rows =
        request.rows.stream()
            .map(row -> cells(schema.columns(), row))
            .sorted(order(schema, schema.key().size()))
            .toList();
    Map<Integer, List<Cells>> partitions =
        layout.partitioner() == Partitioner.RANGE
            ? ranges(rows, order(schema, schema.partitionKey()), layout.partitions())
            : rows.stream().collect(groupingBy(write.plan()::partitionOf));
    List<Part> parts = new ArrayList<>();
    partitions.forEach(
        (partition, sorted) -> {
          try (PartitionWriter writer = write.plan().open(store, partition)) {
            sorted.forEach(writer::add);
            parts.add(writer.finish());
          }
        });
    write.finish(parts);
    return write.id();
  }

  private static String constant(String name) {
    return name.toUpperCase(Locale.ROOT).replace('-', '_');
  }

  private static WriteOptions options(Request request, Layout layout) {
    WriteOptions options =
        switch (request.op) {
          case "rebuild" -> WriteOptions.rebuild(layout);
          case "append" -> WriteOptions.append(layout);
          default -> WriteOptions.delete(layout);
        };
    options = options.metadata(request.metadata).force(request.force).publish(!request.stage);
    options = options.incremental(request.incremental);
    options = request.edition.isEmpty() ? options : options.edition(request.edition);
    return request.stream.isEmpty() ? options : options.stream(request.stream, request.batch);
  }

  private static Cells cells(List<Column> columns, List<?> spelled) {
    List<?> values = Spelling.parseAll(columns, spelled);
    Cells cells = new Cells(columns.size());
    for (int i = 0; i < columns.size(); i++) {
      Values.set(cells, i, columns.get(i), values.get(i));
    }
    return cells;
  }

  /** Orders by the key's first columns. A null sorts too, so that the core gets to refuse it. */
  private static Comparator<Cells> order(Schema schema, int columns) {
    Comparator<Cells> order = (a, b) -> 0;
    for (Column column : schema.keyColumns().subList(0, columns)) {
      int at = schema.columns().indexOf(column);
      order =
          order.thenComparing(
              (a, b) -> {
                if (a.isNull(at) || b.isNull(at)) {
                  return Boolean.compare(a.isNull(at), b.isNull(at));
                }
                return column.storedAsInteger()
                    ? Long.compare(a.integer(at), b.integer(at))
                    : Arrays.compareUnsigned(a.string(at), b.string(at));
              });
    }
    return order;
  }

  /** Cuts sorted rows into runs of about one length, but never within a partition key. */
  private static Map<Integer, List<Cells>> ranges(
      List<Cells> rows, Comparator<Cells> byPartitionKey, int partitions) {
    Map<Integer, List<Cells>> ranges = new HashMap<>();
    int partition = 0;
    for (int i = 0; i < rows.size(); i++) {
      if (i > 0 && byPartitionKey.compare(rows.get(i - 1), rows.get(i)) != 0) {
        partition = (int) ((long) i * partitions / rows.size());
      }
      ranges.computeIfAbsent(partition, p -> new ArrayList<>()).add(rows.get(i));
    }
    return ranges;
  }
}
