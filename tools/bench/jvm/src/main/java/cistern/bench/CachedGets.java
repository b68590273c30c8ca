package cistern.bench;

import cistern.Column;
import cistern.Key;
import cistern.Store;
import cistern.read.Query;
import cistern.read.Row;
import cistern.read.Scan;
import cistern.read.Table;
import cistern.read.TableOptions;
import io.lettuce.core.KeyValue;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import io.lettuce.core.codec.ByteArrayCodec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToLongFunction;

/**
 * Gets the same rows from a table's cache and from Redis. Its arguments are a file of keys, the
 * table, Redis's address, and {@code get} for blobs or {@code batch} for features.
 */
public final class CachedGets {
  private static final int BATCH_KEYS = 500;
  private static final String EMBEDDING = "embedding";

  private final Table whole;
  private final Table values;
  private final RedisCommands<byte[], byte[]> redis;
  private final String keyColumn;
  private final List<String> scalars;

  private CachedGets(Table table, RedisCommands<byte[], byte[]> redis) {
    this.redis = redis;
    whole = table;
    keyColumn = table.schema().key().get(0);
    List<String> names =
        table.schema().columns().stream()
            .map(Column::name)
            .filter(name -> !name.equals(keyColumn))
            .toList();
    values = table.select(names);
    scalars = names.stream().filter(name -> !name.equals(EMBEDDING)).toList();
  }

  public static void main(String[] args) throws IOException {
    Work work = new Work(args[0]);
    Store store = new UnmappedStore(Store.directory(Path.of(args[1])));
    try (Table table = Table.open(store, TableOptions.defaults().cacheBytes(1L << 30));
        RedisClient client = RedisClient.create("redis://" + args[2])) {
      CachedGets gets = new CachedGets(table, client.connect(ByteArrayCodec.INSTANCE).sync());
      if (args[3].equals("get")) {
        gets.fill(row -> row.getBytes("value"));
        gets.serve(work, gets::getFromTable, gets::getFromRedis);
      } else {
        gets.fill(gets::pack);
        gets.serve(work, inBatches(gets::batchFromTable), inBatches(gets::batchFromRedis));
      }
    }
  }

  /** Puts every row in Redis, and in the table's cache. */
  private void fill(Function<Row, byte[]> encode) {
    Map<byte[], byte[]> pairs = new HashMap<>();
    try (Scan rows = whole.scan(Query.all())) {
      for (Row row : rows) {
        if (pairs.size() == BATCH_KEYS) {
          redis.mset(pairs);
          pairs.clear();
        }
        long key = row.getLong(keyColumn);
        pairs.put(redisKey(key), encode.apply(row));
        values.get(Key.of(key));
      }
    }
    redis.mset(pairs);
  }

  private void serve(Work work, ToLongFunction<long[]> fromTable, ToLongFunction<long[]> fromRedis)
      throws IOException {
    long misses = whole.stats().misses();
    Commands.serve(
        command ->
            switch (command) {
              case "load" -> work.load();
              case "redis" -> fromRedis.applyAsLong(work.keys);
              default -> fromTable.applyAsLong(work.keys);
            });
    if (whole.stats().misses() > misses) {
      throw new IllegalStateException("some of the gets that were timed missed the cache");
    }
  }

  private long getFromTable(long[] keys) {
    long digest = 0;
    for (long key : keys) {
      digest = Work.mix(digest, values.get(Key.of(key)).orElseThrow().getBytes("value"));
    }
    return digest;
  }

  private long getFromRedis(long[] keys) {
    long digest = 0;
    for (long key : keys) {
      digest = Work.mix(digest, redis.get(redisKey(key)));
    }
    return digest;
  }

  private static ToLongFunction<long[]> inBatches(Function<long[], List<float[]>> read) {
    return keys -> {
      long digest = 0;
      for (int from = 0; from < keys.length; from += BATCH_KEYS) {
        int to = Math.min(keys.length, from + BATCH_KEYS);
        for (float[] row : read.apply(Arrays.copyOfRange(keys, from, to))) {
          float sum = row[0] + row[row.length / 3] + row[row.length / 2] + row[row.length - 1];
          digest = 31 * digest + Float.floatToRawIntBits(sum);
        }
      }
      return digest;
    };
  }

  private List<float[]> batchFromTable(long[] ids) {
    List<Key> keys = Arrays.stream(ids).mapToObj(id -> Key.of(id)).toList();
    List<float[]> rows = new ArrayList<>(ids.length);
    for (Optional<Row> row : values.getManyAsync(keys).join()) {
      rows.add(features(row.orElseThrow()));
    }
    return rows;
  }

  private List<float[]> batchFromRedis(long[] ids) {
    byte[][] keys = Arrays.stream(ids).mapToObj(CachedGets::redisKey).toArray(byte[][]::new);
    List<float[]> rows = new ArrayList<>(ids.length);
    for (KeyValue<byte[], byte[]> pair : redis.mget(keys)) {
      float[] row = new float[pair.getValue().length / Float.BYTES];
      ByteBuffer.wrap(pair.getValue()).order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(row);
      rows.add(row);
    }
    return rows;
  }

  /** The columns of single floats, and then the list. */
  private float[] features(Row row) {
    float[] embedding = row.getFloats(EMBEDDING);
    float[] all = new float[scalars.size() + embedding.length];
    for (int i = 0; i < scalars.size(); i++) {
      all[i] = row.getFloat(scalars.get(i));
    }
    System.arraycopy(embedding, 0, all, scalars.size(), embedding.length);
    return all;
  }

  /** Redis has each row as packed floats, which is the quickest form to read. */
  private byte[] pack(Row row) {
    float[] all = features(row);
    ByteBuffer packed = ByteBuffer.allocate(all.length * Float.BYTES);
    packed.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(all);
    return packed.array();
  }

  private static byte[] redisKey(long key) {
    return ByteBuffer.allocate(Long.BYTES).putLong(key).array();
  }
}
