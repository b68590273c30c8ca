package cistern.spark;

import static cistern.internal.Errors.invalid;

import cistern.CisternException;
import cistern.Compression;
import cistern.Partitioner;
import cistern.internal.Edition;
import cistern.write.Duplicates;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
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
          "incremental",
          "edition",
          "compact",
          "writeIdConf");
  private static final List<String> STREAM_NAMES =
      List.of("streamId", "checkpointLocation", "queryName");
  private static final String METADATA = "meta.";
  private static final String EXPECTED = "expect.";
  private static final String HADOOP = "fs.";
  private static final String OWN_SETTINGS = "spark.cistern.";
  private static final List<String> LAYOUT_CALLS =
      List.of("__partition_columns", "__clustering_columns");

  private final OptionValues given = new OptionValues();

  final Map<String, String> metadata = new TreeMap<>();
  final Map<String, String> expected = new TreeMap<>();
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
  final boolean incremental;
  final Optional<String> edition;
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
    path = given.text("path").filter(text -> !text.isBlank());
    version = given.text("version");
    key = given.parse("key", "column names with commas between", OptionValues::columns);
    partitionKey =
        given.parse("partitionKey", "column names with commas between", OptionValues::columns);
    partitioner =
        given.choice(
            "partitioner",
            Map.of(
                "range", Partitioner.RANGE,
                "hash", Partitioner.HASH,
                "rdd-hash", Partitioner.RDD_HASH));
    partitions = given.parse("partitions", "a number from 1 to 100000", OptionValues::partitions);
    compression =
        given.choice("compression", Map.of("none", Compression.NONE, "zstd", Compression.ZSTD));
    blockSize = given.parse("blockSize", "a size from 256 bytes to 16m", OptionValues::blockSize);
    onDuplicate =
        given
            .choice(
                "onDuplicate",
                Map.of(
                    "error", Duplicates.FAIL, "first", Duplicates.FIRST, "last", Duplicates.LAST))
            .orElse(streams ? Duplicates.LAST : Duplicates.FAIL);
    streamId =
        given.parse("streamId", "a name", text -> Optional.of(text).filter(id -> !id.isEmpty()));
    keepNotNull = given.flag("keepNotNull").orElse(false);
    delete = given.flag("delete").orElse(false);
    publish = given.flag("publish").orElse(true);
    force = given.flag("force").orElse(false);
    incremental = given.flag("incremental").orElse(false);
    edition = given.text("edition").map(Edition::checkName);
    compact = given.flag("compact").orElse(true);
    writeIdConf = given.text("writeIdConf").orElse(OWN_SETTINGS + "writeId");
    given.require(
        writeIdConf.startsWith(OWN_SETTINGS), "writeIdConf", "a name under " + OWN_SETTINGS);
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
    } else if (streams && !publish) {
      throw invalid("the option publish cannot be false: a stream's batches are never staged");
    } else if (mode == SaveMode.Append) {
      refuseInAppend("force", force);
      refuseInAppend("incremental", incremental);
      refuseInAppend("edition", edition.isPresent());
      refuseInAppend(METADATA + Edition.KEY, metadata.containsKey(Edition.KEY));
    }
  }

  private void refuseInAppend(String option, boolean isGiven) {
    if (isGiven) {
      throw invalid(
          "the option %s is for an overwrite, and %s",
          option, streams ? "a stream only appends" : "the mode is Append");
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
    } else if (lowered.startsWith(EXPECTED) && name.length() > EXPECTED.length()) {
      expected.put(name.substring(EXPECTED.length()), value);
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
          "there is no option \"%s\": there are %s, meta.*, expect.* and fs.*",
          name, String.join(", ", names()));
    }
  }

  private List<String> names() {
    return streams ? Stream.concat(NAMES.stream(), STREAM_NAMES.stream()).toList() : NAMES;
  }
}
