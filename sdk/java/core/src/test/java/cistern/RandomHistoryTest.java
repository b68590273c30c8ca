package cistern;

import static org.assertj.core.api.Assertions.assertThat;

import cistern.cell.Cells;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Snapshot;
import cistern.read.Split;
import cistern.write.Compaction;
import cistern.write.Duplicates;
import cistern.write.MergeTask;
import cistern.write.Part;
import cistern.write.Policy;
import cistern.write.Workers;
import cistern.write.Write;
import cistern.write.WriteOptions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Every version of a random history, read in every way, equals a sorted map, and is guarded as that
 * predicts.
 */
class RandomHistoryTest {
  @TempDir private Path directory;
  private Random random;
  private RandomValues values;
  private Schema schema;
  private GuardModel guards;
  private final Map<String, Supplier<@Nullable Object>> sources = new HashMap<>();
  private final List<List<Object>> usedKeys = new ArrayList<>();
  private final TreeMap<List<Object>, Map<String, Object>> model =
      new TreeMap<>(RandomHistoryTest::compare);

  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("seeds", 60));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void readsEqualTheModel(int seed) throws Exception {
    random = new Random(seed * 0x9e3779b97f4a7c15L);
    values = new RandomValues(random);
    List<String> key = List.of("k0", "k1", "k2").subList(0, 1 + random.nextInt(3));
    List<Column> columns = new ArrayList<>(key.stream().map(values::keyColumn).toList());
    IntStream.range(0, random.nextInt(5)).forEach(i -> columns.add(values.column("v" + i, 0)));
    Collections.shuffle(columns, random);
    schema = new Schema(columns, key, 1 + random.nextInt(key.size()));

    Store store = Store.directory(directory);
    guards = new GuardModel(new Random(seed), directory);
    List<List<String>> versions = new ArrayList<>();
    for (int step = 0; step < 5; step++) {
      write(store, step == 0 ? random.nextInt(2) : values.pick(List.of(0, 1, 1, 1, 2, 2)));
      versions.add(expected(row -> true));
      if (random.nextInt(3) == 0) {
        compact(store, versions);
      }
      for (int days = values.pick(List.of(0, 0, 1, 3)); days > 0; days--) {
        rebuildIncrementally(store, versions);
      }
      check(step % 2 == seed % 2 ? store : new WatchedStore(directory));
      guards.check(schema, List.copyOf(model.values()));
    }
    for (int version = 1; version <= versions.size(); version++) {
      Snapshot old = Snapshot.open(store, String.valueOf(version));
      assertThat(show(Tables.rows(old.scan(Query.all())))).isEqualTo(versions.get(version - 1));
    }
  }

  /** Other writers may get in before the commit, and merge the top of its run. */
  private void compact(Store store, List<List<String>> versions) {
    Policy policy = values.pick(List.of(Policy.AFTER_APPEND, Policy.NEWEST, Policy.FULL));
    boolean disturbed = random.nextInt(3) == 0;
    Workers workers =
        workers(
            store,
            () -> {
              if (disturbed && random.nextInt(4) > 0) {
                write(store, 1 + random.nextInt(2));
                versions.add(expected(row -> true));
                compact(store, versions);
              }
            });
    try {
      Compaction.run(store, policy, workers)
          .ifPresent(commit -> versions.add(expected(row -> true)));
    } catch (CisternException e) {
      assertThat(disturbed && e.reason() == CisternException.Reason.CONFLICT).as("%s", e).isTrue();
    }
    if (policy == Policy.FULL && !disturbed) {
      Snapshot merged = Snapshot.open(store);
      assertThat(Tables.rows(merged.records(0, merged.layers()).scan(Query.all())))
          .hasSize(model.size());
      assertThat(merged.layers()).isOne();
    }
  }

  private Workers workers(Store store, Runnable afterTasks) {
    long taskBytes = values.pick(List.of(300, 3000, 1 << 20));
    return new Workers() {
      @Override
      public void run(List<MergeTask> tasks, Consumer<MergeTask.Result> done) {
        List<MergeTask> shuffled = new ArrayList<>(tasks);
        Collections.shuffle(shuffled, random);
        for (MergeTask task : shuffled) {
          done.accept(sent(sent(task, MergeTask.class).run(store), MergeTask.Result.class));
        }
        afterTasks.run();
      }

      @Override
      public long taskBytes() {
        return taskBytes;
      }
    };
  }

  /** It mostly keeps the table's layout, and a compaction may get in before its commit. */
  private void rebuildIncrementally(Store store, List<List<String>> versions) {
    Layout layout = random.nextInt(10) == 0 ? layout() : Snapshot.open(store).layout();
    if (layout.partitioner() == Partitioner.RANGE) {
      layout =
          new Layout(
              Partitioner.RANGE, 1 + random.nextInt(6), layout.compression(), layout.blockSize());
    }
    Duplicates duplicates = values.pick(List.of(Duplicates.FIRST, Duplicates.LAST));
    WriteOptions options =
        WriteOptions.rebuild(layout)
            .incremental(true)
            .force(true)
            .onDuplicate(duplicates)
            .fileSize(values.pick(List.of(2000, 1 << 30)))
            .workers(workers(store, () -> {}));
    Write write = Write.begin(store, schema, options);
    List<Map<String, Object>> rows = nextDay();
    List<Part> parts = parts(store, write, schema, layout, rows);
    if (random.nextInt(4) == 0) {
      Compaction.run(store, values.pick(List.of(Policy.NEWEST, Policy.FULL)), Workers.here(store))
          .ifPresent(commit -> versions.add(expected(row -> true)));
    }
    Increment found = write.finish(parts).orElseThrow().increment();

    TreeMap<List<Object>, Map<String, Object>> before = new TreeMap<>(model);
    model.clear();
    apply(rows, duplicates, false);
    versions.add(expected(row -> true));
    assertThat(show(Tables.rows(Snapshot.open(store, write.id()).scan(Query.all()))))
        .isEqualTo(expected(row -> true));
    if (found.compared()) {
      List<List<Object>> kept = model.keySet().stream().filter(before::containsKey).toList();
      long same = kept.stream().filter(k -> show(before.get(k)).equals(show(model.get(k)))).count();
      assertThat(List.of(found.added(), found.changed(), found.removed(), found.unchanged()))
          .containsExactly(
              (long) model.size() - kept.size(),
              kept.size() - same,
              (long) before.size() - kept.size(),
              same);
    }
  }

  /** The table's rows in order, less a stretch and some others, and with rivals for some keys. */
  private List<Map<String, Object>> nextDay() {
    List<Map<String, Object>> rows = new ArrayList<>(model.values());
    int from = random.nextInt(rows.size() + 1);
    rows.subList(from, Math.min(rows.size(), from + values.pick(List.of(0, 0, 5, 50)))).clear();
    int percentRemoved = values.pick(List.of(0, 0, 3, 3, 3, 30, 100));
    rows.removeIf(row -> random.nextInt(100) < percentRemoved);
    for (int added = values.pick(List.of(0, 1, 10, 30)); added > 0; added--) {
      rows.add(random.nextInt(rows.size() + 1), row(schema));
    }
    rows.sort(Comparator.comparing(this::keyOf, RandomHistoryTest::compare));
    return rows;
  }

  /** A rebuild, an append or a delete, for 0, 1 and 2. */
  private void write(Store store, int operation) {
    if (operation == 1 && random.nextInt(3) == 0) {
      List<Column> wider = new ArrayList<>(schema.columns());
      wider.add(Column.list("added" + wider.size(), values.column("x", 1)));
      schema = new Schema(wider, schema.key(), schema.partitionKey());
    }
    List<Column> own =
        schema.columns().stream()
            .filter(c -> operation != 2 || schema.key().contains(c.name()) || random.nextBoolean())
            .filter(
                c ->
                    !c.nullable()
                        || !c.name().startsWith("v")
                        || operation == 0
                        || model.isEmpty()
                        || random.nextInt(4) > 0)
            .toList();
    Schema layer = new Schema(own, schema.key(), schema.partitionKey());
    Layout layout = layout();
    Duplicates duplicates = values.pick(List.of(Duplicates.FIRST, Duplicates.LAST));
    WriteOptions options =
        switch (operation) {
          case 0 -> WriteOptions.rebuild(layout).force(true);
          case 1 -> guards.asNextBatch(WriteOptions.append(layout));
          default -> guards.asNextBatch(WriteOptions.delete(layout));
        };
    Write write =
        Write.begin(
            store,
            layer,
            options.onDuplicate(duplicates).fileSize(values.pick(List.of(2000, 1 << 30, 1 << 30))));

    List<Map<String, Object>> rows =
        Stream.generate(() -> row(layer))
            .limit(values.pick(List.of(0, 1, 2, 60, 60, 700, 700)))
            .sorted(Comparator.comparing(this::keyOf, RandomHistoryTest::compare))
            .toList();
    write.finish(parts(store, write, layer, layout, rows));

    if (operation == 0) {
      model.clear();
    }
    apply(rows, duplicates, operation == 2);
  }

  private void apply(List<Map<String, Object>> rows, Duplicates duplicates, boolean deletes) {
    for (int i = 0; i < rows.size(); i++) {
      Map<String, Object> row = rows.get(duplicates == Duplicates.LAST ? i : rows.size() - 1 - i);
      usedKeys.add(keyOf(row));
      model.compute(keyOf(row), (k, old) -> deletes ? null : row);
    }
  }

  private Layout layout() {
    boolean rddHashes =
        schema.partitionKey() == 1 && schema.keyColumns().get(0).kind() != Kind.BINARY;
    return new Layout(
        Partitioner.values()[random.nextInt(rddHashes ? 3 : 2)],
        values.pick(List.of(1, 2, 3, 4, 6)),
        values.pick(List.of(Compression.values())),
        values.pick(List.of(256, 256, 700, 0)));
  }

  private List<Part> parts(
      Store store, Write write, Schema layer, Layout layout, List<Map<String, Object>> rows) {
    Map<Integer, List<Cells>> partitions = new TreeMap<>();
    int partition = 0;
    for (int i = 0; i < rows.size(); i++) {
      Map<String, Object> row = rows.get(i);
      Cells cells =
          Tables.cells(layer, layer.columns().stream().map(c -> row.get(c.name())).toArray());
      if (layout.partitioner() != Partitioner.RANGE) {
        partition = write.plan().partitionOf(cells);
      } else if (i == 0
          || compare(keyOf(rows.get(i - 1)).subList(0, schema.partitionKey()), keyOf(row)) != 0) {
        partition = Math.max(partition, random.nextInt(1 + i * layout.partitions() / rows.size()));
      }
      partitions.computeIfAbsent(partition, p -> new ArrayList<>()).add(cells);
    }
    return partitions.entrySet().stream()
        .map(entry -> sent(Tables.part(write, store, entry.getKey(), entry.getValue()), Part.class))
        .toList();
  }

  private Map<String, Object> row(Schema layer) {
    Map<String, Object> row = new HashMap<>();
    layer.columns().forEach(column -> row.put(column.name(), next(column)));
    List<Object> key = someKey();
    IntStream.range(0, key.size()).forEach(i -> row.put(schema.key().get(i), key.get(i)));
    return row;
  }

  private @Nullable Object next(Column column) {
    return sources.computeIfAbsent(column.name(), name -> values.source(column)).get();
  }

  /** A key that shares none, some or all of its leading columns with one used before. */
  private List<Object> someKey() {
    List<Object> key = new ArrayList<>(schema.keyColumns().stream().map(this::next).toList());
    if (!usedKeys.isEmpty()) {
      Collections.copy(key, values.pick(usedKeys).subList(0, random.nextInt(key.size() + 1)));
    }
    return key;
  }

  private void check(Store store) {
    Snapshot snapshot = Snapshot.open(store);
    assertThat(snapshot.schema()).isEqualTo(schema);
    List<List<Object>> keys = Stream.generate(this::someKey).limit(150).toList();
    List<Key> asked = keys.stream().map(key -> Key.of(key.toArray())).toList();
    List<Optional<String>> answers =
        keys.stream().map(key -> Optional.ofNullable(model.get(key)).map(this::show)).toList();
    assertThat(asked.stream().map(key -> snapshot.get(key).map(this::show)).toList())
        .isEqualTo(answers);
    assertThat(snapshot.getMany(asked).stream().map(row -> row.map(this::show)).toList())
        .isEqualTo(answers);

    checkQuery(store, snapshot, Query.all(), key -> true);
    for (int i = 0; i < 12; i++) {
      checkRandomQuery(store, snapshot);
    }
    checkRecords(snapshot);
  }

  private void checkRandomQuery(Store store, Snapshot snapshot) {
    int size = schema.key().size();
    List<Object> prefix = someKey().subList(0, random.nextInt(size + 1));
    Query query = Query.prefix(prefix.toArray());
    Predicate<List<Object>> wanted = key -> compare(prefix, key) == 0;
    for (int side = 0; side < 2; side++) {
      if (prefix.size() < size && random.nextInt(3) > 0) {
        List<Object> rest =
            someKey().subList(prefix.size(), 1 + random.nextInt(prefix.size(), size));
        boolean included = random.nextBoolean();
        Object[] bound = rest.toArray();
        if (side == 0) {
          query = included ? query.from(bound) : query.after(bound);
        } else {
          query = included ? query.through(bound) : query.to(bound);
        }
        int sign = side == 0 ? 1 : -1;
        wanted =
            wanted.and(
                key ->
                    sign * compare(key.subList(prefix.size(), size), rest) >= (included ? 0 : 1));
      }
    }
    if (random.nextInt(3) == 0) {
      int column = random.nextInt(size);
      Object least = random.nextBoolean() ? null : someKey().get(column);
      Object greatest = random.nextBoolean() ? null : someKey().get(column);
      query = query.between(schema.key().get(column), least, greatest);
      wanted =
          wanted
              .and(key -> least == null || RandomValues.compare(key.get(column), least) >= 0)
              .and(key -> greatest == null || RandomValues.compare(key.get(column), greatest) <= 0);
    }
    checkQuery(store, snapshot, query, wanted);
  }

  private void checkQuery(
      Store store, Snapshot snapshot, Query query, Predicate<List<Object>> wanted) {
    List<String> expected = expected(wanted);
    assertThat(show(Tables.rows(snapshot.scan(query)))).isEqualTo(expected);
    assertThat(showBatches(snapshot.scan(query))).isEqualTo(expected);
    checkOrderAndLimit(snapshot, query, expected);
    assertThat(
            snapshot.splits(List.of(query), values.pick(List.of(500, 6000, 1 << 20))).stream()
                .flatMap(split -> show(Tables.rows(sent(split, Split.class).open(store))).stream())
                .sorted()
                .toList())
        .isEqualTo(expected.stream().sorted().toList());
  }

  /** Each query of a scan has its own order and limit. */
  private void checkOrderAndLimit(Snapshot snapshot, Query query, List<String> ascending) {
    List<String> descending = new ArrayList<>(ascending);
    Collections.reverse(descending);
    int limit = values.pick(List.of(1, 2, 10, 100));
    Query[] queries = {query.reverse().limit(limit), query.limit(limit), query.reverse()};
    List<String> expected =
        Stream.of(
                descending.stream().limit(limit),
                ascending.stream().limit(limit),
                descending.stream())
            .flatMap(rows -> rows)
            .toList();
    Scan scan = snapshot.scan(queries);
    assertThat(random.nextBoolean() ? showBatches(scan) : show(Tables.rows(scan)))
        .isEqualTo(expected);
  }

  private List<String> showBatches(Scan scan) {
    return Batches.rows(scan).stream().map(RandomValues::show).toList();
  }

  /** Laying two runs' records one over the other gives the table. */
  private void checkRecords(Snapshot snapshot) {
    TreeMap<List<Object>, String> merged = new TreeMap<>(RandomHistoryTest::compare);
    for (int from = 0, to; from < snapshot.layers(); from = to) {
      to = 1 + random.nextInt(from, snapshot.layers());
      for (Row record : Tables.rows(snapshot.records(from, to).scan(Query.all()))) {
        List<Object> key = schema.key().stream().map(record::get).toList();
        merged.compute(key, (k, old) -> record.isDead() ? null : show(record));
      }
    }
    assertThat(List.copyOf(merged.values())).isEqualTo(expected(key -> true));
  }

  private List<String> expected(Predicate<List<Object>> wanted) {
    return model.values().stream().filter(row -> wanted.test(keyOf(row))).map(this::show).toList();
  }

  private List<Object> keyOf(Map<String, Object> row) {
    return schema.key().stream().map(row::get).toList();
  }

  private String show(Map<String, Object> row) {
    return RandomValues.show(schema.columns().stream().map(c -> row.get(c.name())).toList());
  }

  private String show(Row row) {
    return RandomValues.show(row.columns().stream().map(c -> row.get(c.name())).toList());
  }

  private List<String> show(List<Row> rows) {
    return rows.stream().map(this::show).toList();
  }

  /** Compares as many columns as both have. */
  private static int compare(List<Object> a, List<Object> b) {
    int order = 0;
    for (int i = 0; i < Math.min(a.size(), b.size()) && order == 0; i++) {
      order = RandomValues.compare(a.get(i), b.get(i));
    }
    return order;
  }

  /** As another machine would receive it. */
  private static <T> T sent(T object, Class<T> type) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(object);
      out.flush();
      return type.cast(
          new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
    } catch (IOException | ClassNotFoundException e) {
      throw new AssertionError(e);
    }
  }
}
