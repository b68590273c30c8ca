package cistern.conformance;

import cistern.CisternException;
import cistern.Column;
import cistern.Key;
import cistern.Schema;
import cistern.cell.Values;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The requests that read one version. */
final class Reads {
  private final Snapshot snapshot;
  private final Schema schema;
  private final List<Column> rawColumns;
  private final List<@Nullable Object> answers = new ArrayList<>();

  private Reads(Snapshot snapshot) {
    this.snapshot = snapshot;
    schema = snapshot.schema();
    rawColumns = schema.columns().stream().map(Spelling::withRawStrings).toList();
  }

  static void serve(Request request, Map<String, Object> reply) {
    try (Snapshot snapshot =
        request.version.isEmpty()
            ? Snapshot.open(request.store())
            : Snapshot.open(request.store(), request.version)) {
      Reads reads = new Reads(snapshot);
      reply.put("rows", reads.answers); // first, so that a scan which fails shows what it yielded
      switch (request.op) {
        case "describe" -> reads.describe(reply);
        case "get" -> request.keys.forEach(reads::get);
        case "batch" -> reads.batch(request.keys);
        default -> reads.scan(request);
      }
    }
  }

  private void describe(Map<String, Object> reply) {
    reply.put("version", snapshot.commit().version());
    reply.put("metadata", snapshot.commit().metadata());
    reply.put("columns", SpelledColumn.spell(schema.columns()));
    reply.put("key", schema.key());
    reply.put("partitionKey", schema.partitionKey());
  }

  private void get(List<Object> key) {
    try {
      answer(snapshot.get(Key.of(keyValues(0, key))));
    } catch (CisternException e) {
      answers.add(Driver.failure(e));
    }
  }

  private void batch(List<List<Object>> keys) {
    snapshot
        .getMany(keys.stream().map(key -> Key.of(keyValues(0, key))).toList())
        .forEach(this::answer);
  }

  private void scan(Request request) {
    Query query = Query.prefix(keyValues(0, request.prefix));
    if (!request.from.isEmpty()) {
      query = query.from(keyValues(request.prefix.size(), request.from));
    }
    if (!request.to.isEmpty()) {
      query = query.to(keyValues(request.prefix.size(), request.to));
    }
    try (Scan rows = snapshot.scan(query)) {
      rows.forEach(row -> answers.add(spell(row)));
    }
  }

  private Object[] keyValues(int firstColumn, List<Object> spelled) {
    List<Column> key = schema.keyColumns();
    return Spelling.parseAll(key.subList(firstColumn, key.size()), spelled).toArray();
  }

  private void answer(Optional<Row> row) {
    answers.add(row.map(this::spell).orElse(null));
  }

  private Object spell(Row row) {
    List<@Nullable Object> values = new ArrayList<>();
    rawColumns.forEach(column -> values.add(Values.get(row.cells(), values.size(), column)));
    return Spelling.spellAll(schema.columns(), values);
  }
}
