package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.CisternException;
import cistern.Compression;
import cistern.Partitioner;
import cistern.internal.Limits;
import cistern.write.Duplicates;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap$;
import scala.Tuple2;

/**
 * The options of a read or a write. A table in Spark's catalog gives the same ones to both, so each
 * accepts, and checks, the other's. One that is empty was not given.
 */
final class Options {
  private static final List<String> NAMES =
      List.of(
          "path",
          "version",
          "key",
          "partitionKey",
          "partitioner",
          "partitions",
          "compression",
          "blockSize",
          "onDuplicate",
          "keepNotNull",
          "delete",
          "publish",
          "force",
          "compact",
          "writeIdConf");
  private static final List<String> STREAM_NAMES =
      List.of("streamId", "checkpointLocation", "queryName");
  private static final String METADATA = "meta.";
  private static final String HADOOP = "fs.";
  private static final String OWN_SETTINGS = "spark.cistern.";
  private static final List<String> LAYOUT_CALLS =
      List.of("__partition_columns", "__clustering_columns");
  private static final Pattern COLUMN =
      Pattern.compile("\\s*(?:`((?:[^`]|``)++)`|([^`,\\s](?:[^,]*[^,\\s])?))\\s*(?:,(?!$)|$)");

  private final Map<String, String> given = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  final Map<String, String> metadata = new TreeMap<>();
  final Map<String, String> hadoopSettings = new TreeMap<>();
  final Optional<String> path;
  final Optional<String> version;
  final Optional<List<String>> key;
  final Optional<List<String>> partitionKey;
  final Optional<Partitioner> partitioner;
  final Optional<Integer> partitions;
  final Optional<Compression> compression;
  final Optional<Integer> blockSize;
  final Optional<String> streamId;
  final boolean streams;
  final Duplicates onDuplicate;
  final boolean keepNotNull;
  final boolean delete;
  final boolean publish;
  final boolean force;
  final boolean compact;
  final String writeIdConf;

  Options(scala.collection.immutable.Map<String, String> parameters) {
    this(parameters, false);
  }

  private Options(scala.collection.immutable.Map<String, String> parameters, boolean streams) {
    this.streams = streams;
    for (Tuple2<String, String> option :
        Scala.toList(CaseInsensitiveMap$.MODULE$.apply(parameters).originalMap())) {
      add(option._1(), option._2());
    }
    path = Optional.ofNullable(given.get("path")).filter(text -> !text.isBlank());
    version = Optional.ofNullable(given.get("version"));
    key = parse("key", "column names with commas between", Options::columns);
    partitionKey = parse("partitionKey", "column names with commas between", Options::columns);
    partitioner =
        choice(
            "partitioner",
            Map.of(
                "range", Partitioner.RANGE,
                "hash", Partitioner.HASH,
                "rdd-hash", Partitioner.RDD_HASH));
    partitions = parse("partitions", "a number from 1 to 100000", Options::partitions);
    compression = choice("compression", Map.of("none", Compression.NONE, "zstd", Compression.ZSTD));
    blockSize = parse("blockSize", "a size from 256 bytes to 16m", Options::blockSize);
    onDuplicate =
        choice(
                "onDuplicate",
                Map.of(
                    "error", Duplicates.FAIL, "first", Duplicates.FIRST, "last", Duplicates.LAST))
            .orElse(streams ? Duplicates.LAST : Duplicates.FAIL);
    streamId = parse("streamId", "a name", text -> Optional.of(text).filter(id -> !id.isEmpty()));
    keepNotNull = flag("keepNotNull").orElse(false);
    delete = flag("delete").orElse(false);
    publish = flag("publish").orElse(true);
    force = flag("force").orElse(false);
    compact = flag("compact").orElse(true);
    writeIdConf = given.getOrDefault("writeIdConf", OWN_SETTINGS + "writeId");
    require(writeIdConf.startsWith(OWN_SETTINGS), "writeIdConf", "a name under " + OWN_SETTINGS);
  }

  static Options ofStream(scala.collection.immutable.Map<String, String> parameters) {
    return new Options(parameters, true);
  }

  /** Refuses those that a write in this mode could not honour. */
  void checkForWrite(SaveMode mode) {
    if (version.isPresent()) {
      throw invalid("the option version is for reading: a write builds on the current version");
    } else if (delete && mode != SaveMode.Append) {
      throw invalid("the option delete needs mode(\"append\"), and the mode is %s", mode);
    } else if (force && mode == SaveMode.Append) {
      throw invalid("the option force is for an overwrite, and the mode is %s", mode);
    } else if (streams && !publish) {
      throw invalid("the option publish cannot be false: a stream's batches are never staged");
    }
  }

  static CisternException partitionByRefused() {
    return invalid(
        "partitionBy, bucketBy and clusterBy do not apply to a Cistern table:"
            + " use the options key, partitionKey and partitioner");
  }

  private void add(String name, String value) {
    String lowered = name.toLowerCase(Locale.ROOT);
    if (value == null) {
      throw invalid("the option \"%s\" has no value", name);
    } else if (lowered.startsWith(METADATA) && name.length() > METADATA.length()) {
      metadata.put(name.substring(METADATA.length()), value);
    } else if (name.startsWith(HADOOP)) {
      hadoopSettings.put(name, value);
    } else if (LAYOUT_CALLS.contains(lowered)) {
      if (!value.equals("[]")) {
        throw partitionByRefused();
      }
    } else if (names().stream().anyMatch(name::equalsIgnoreCase)) {
      given.put(name, value);
    } else {
      throw invalid(
          "there is no option \"%s\": there are %s, meta.* and fs.*",
          name, String.join(", ", names()));
    }
  }

  private List<String> names() {
    return streams ? Stream.concat(NAMES.stream(), STREAM_NAMES.stream()).toList() : NAMES;
  }

  private Optional<Boolean> flag(String name) {
    return choice(name, Map.of("true", true, "false", false));
  }

  private <T> Optional<T> choice(String name, Map<String, T> choices) {
    String wanted = "one of " + String.join(", ", new TreeMap<>(choices).keySet());
    return parse(
        name, wanted, text -> Optional.ofNullable(choices.get(text.toLowerCase(Locale.ROOT))));
  }

  private <T> Optional<T> parse(String name, String wanted, Function<String, Optional<T>> parser) {
    if (!given.containsKey(name)) {
      return Optional.empty();
    }
    Optional<T> value;
    try {
      value = parser.apply(given.get(name).strip());
    } catch (IllegalArgumentException e) {
      value = Optional.empty();
    }
    require(value.isPresent(), name, wanted);
    return value;
  }

  private void require(boolean valid, String name, String wanted) {
    if (!valid) {
      throw invalid("the option %s must be %s, not \"%s\"", name, wanted, given.get(name));
    }
  }

  private static Optional<List<String>> columns(String text) {
    List<String> names = new ArrayList<>();
    Matcher next = COLUMN.matcher(text);
    do {
      if (!next.lookingAt()) {
        return Optional.empty();
      }
      names.add(next.group(1) == null ? next.group(2) : next.group(1).replace("``", "`"));
      next.region(next.end(), text.length());
    } while (next.regionStart() < text.length());
    return Optional.of(names);
  }

  private static Optional<Integer> partitions(String text) {
    return within(Long.parseLong(text), 1, Limits.PARTITIONS);
  }

  private static Optional<Integer> blockSize(String text) {
    // Spark spells 16 KiB as 16k, and the command line as 16KiB.
    long bytes = JavaUtils.byteStringAsBytes(text.replaceFirst("(?i)(?<=[km])ib$", ""));
    return within(bytes, Limits.MIN_BLOCK_SIZE, Limits.MAX_BLOCK_SIZE);
  }

  private static Optional<Integer> within(long value, int least, int greatest) {
    return value < least || value > greatest ? Optional.empty() : Optional.of((int) value);
  }
}
