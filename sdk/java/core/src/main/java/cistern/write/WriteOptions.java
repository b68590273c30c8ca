package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.Layout;
import cistern.Operation;
import cistern.Store;
import cistern.internal.Edition;
import cistern.internal.Limits;
import cistern.internal.Utf8;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a write does, and how. It is immutable: each method returns a changed copy. */
public final class WriteOptions {
  final Operation operation;
  final Layout layout;
  Duplicates onDuplicate = Duplicates.FAIL;
  Map<String, String> expected = Map.of();
  int fileSize = 256 << 20;
  boolean force;
  boolean incremental;
  boolean publish = true;
  @Nullable String stream;
  long batch;
  private Map<String, String> metadata = Map.of();
  private @Nullable String edition;
  private @Nullable Workers workers;

  private WriteOptions(Operation operation, Layout layout) {
    this.operation = operation;
    this.layout = layout;
  }

  /** Replaces all the rows, and the schema. */
  public static WriteOptions rebuild(Layout layout) {
    return new WriteOptions(Operation.REBUILD, layout);
  }

  /** Adds rows, each of which replaces any older one with its key. It makes a missing table. */
  public static WriteOptions append(Layout layout) {
    return new WriteOptions(Operation.APPEND, layout);
  }

  /** Deletes the rows with the keys that are added. The schema needs only the key's columns. */
  public static WriteOptions delete(Layout layout) {
    return new WriteOptions(Operation.DELETE, layout);
  }

  static WriteOptions compact(Layout layout) {
    return new WriteOptions(Operation.COMPACT, layout);
  }

  /** The default is to fail. A key that is deleted twice is never an error. */
  public WriteOptions onDuplicate(Duplicates choice) {
    return with(copy -> copy.onDuplicate = choice);
  }

  /** Properties to record with the commit. */
  public WriteOptions metadata(Map<String, String> properties) {
    checkUtf8(properties);
    Optional.ofNullable(properties.get(Edition.KEY)).ifPresent(this::checkEdition);
    return with(copy -> copy.metadata = Map.copyOf(properties));
  }

  /**
   * Names the run that a rebuild is from, in 1 to 256 printable ASCII characters with no space.
   * Unless it is forced, the rebuild is refused if a retained version has that edition.
   */
  public WriteOptions edition(String name) {
    checkEdition(name);
    return with(copy -> copy.edition = name);
  }

  /**
   * Makes a rebuild compare its rows with the table's, and write only the difference. It is given
   * every row all the same. {@link Write#increment} says what it did.
   */
  public WriteOptions incremental(boolean compare) {
    if (compare && operation != Operation.REBUILD) {
      throw invalid("only a rebuild can be incremental");
    }
    return with(copy -> copy.incremental = compare);
  }

  /**
   * Makes it a conflict unless the table's metadata has these values, both when the write begins
   * and when it commits, whoever publishes it.
   */
  public WriteOptions expect(Map<String, String> properties) {
    checkUtf8(properties);
    return with(copy -> copy.expected = Map.copyOf(properties));
  }

  /** The size at which a partition goes on in a new file: 256 MiB by default, and at most 1 GiB. */
  public WriteOptions fileSize(int bytes) {
    if (bytes < 1 || bytes > 1 << 30) {
      throw invalid("the file size must be from 1 byte to 1 GiB, not %d bytes", bytes);
    }
    return with(copy -> copy.fileSize = bytes);
  }

  /**
   * Lets a rebuild change the key, lose over half the rows, drop a column, change its type, leave
   * it null throughout or use an edition again. None of the table's rows are then read.
   */
  public WriteOptions force(boolean waiveGuards) {
    if (waiveGuards && operation != Operation.REBUILD) {
      throw invalid("only a rebuild can be forced");
    }
    return with(copy -> copy.force = waiveGuards);
  }

  /** With false, the write is left staged: to be read by its id, and published later. */
  public WriteOptions publish(boolean commit) {
    return with(copy -> copy.publish = commit);
  }

  /**
   * Makes an append or a delete safe to repeat: a batch at or below the stream's last commits
   * nothing. One that the stream has passed without committing it is a conflict. A new stream is
   * refused if the table has 256.
   */
  public WriteOptions stream(String id, long number) {
    int length = Utf8.encode(id, "the stream's id").length;
    if (operation == Operation.REBUILD) {
      throw invalid("only an append or a delete can be a stream's batch");
    } else if (length == 0 || length > Limits.STREAM_ID_BYTES) {
      throw invalid("a stream's id has 1 to %d bytes, not %d", Limits.STREAM_ID_BYTES, length);
    } else if (number < 0) {
      throw invalid("a batch's number cannot be %d", number);
    }
    return with(
        copy -> {
          copy.stream = id;
          copy.batch = number;
        });
  }

  /**
   * Who merges two layers, if the table is at its limit, reads it for a rebuild's guards, and
   * finishes an incremental one. By default the calling thread does.
   */
  public WriteOptions workers(Workers chosen) {
    return with(copy -> copy.workers = chosen);
  }

  private static void checkUtf8(Map<String, String> properties) {
    properties.forEach(
        (name, value) -> {
          Utf8.encode(name, "a metadata key");
          Utf8.encode(value, "the metadata value of " + name);
        });
  }

  private void checkEdition(String name) {
    if (operation != Operation.REBUILD) {
      throw invalid("only a rebuild can set an edition, or the metadata key %s", Edition.KEY);
    }
    Edition.checkName(name);
  }

  Map<String, String> metadataWithEdition() {
    Map<String, String> all = new HashMap<>(metadata);
    if (edition != null) {
      all.put(Edition.KEY, edition);
    }
    return all;
  }

  Workers workersFor(Store store) {
    return workers == null ? Workers.here(store) : workers;
  }

  private WriteOptions with(Consumer<WriteOptions> change) {
    WriteOptions copy = new WriteOptions(operation, layout);
    copy.onDuplicate = onDuplicate;
    copy.metadata = metadata;
    copy.expected = expected;
    copy.fileSize = fileSize;
    copy.force = force;
    copy.incremental = incremental;
    copy.edition = edition;
    copy.publish = publish;
    copy.stream = stream;
    copy.batch = batch;
    copy.workers = workers;
    change.accept(copy);
    if (copy.stream != null && !copy.publish) {
      throw invalid("a stream's batch cannot be left staged");
    }
    String inMetadata = copy.metadata.get(Edition.KEY);
    if (copy.edition != null && inMetadata != null && !copy.edition.equals(inMetadata)) {
      throw invalid(
          "the edition is \"%s\", but the metadata key %s is \"%s\"",
          copy.edition, Edition.KEY, inMetadata);
    }
    return copy;
  }
}
