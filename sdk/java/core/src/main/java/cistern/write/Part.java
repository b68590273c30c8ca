package cistern.write;

import static cistern.internal.Errors.invalid;

import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one attempt wrote for one partition: its files' entries, and none of their rows. */
public final class Part implements Serializable {
  private static final long serialVersionUID = 3;

  /**
   * What a partition of an incremental rebuild found.
   *
   * @param whole what a plain rebuild would have written. Its files do not exist
   */
  record Compared(Part whole, long added, long changed) implements Serializable {}

  final String writeId;
  private final int partition;
  private final DataFile[] files;
  private final long[] valueCounts;
  private final @Nullable Compared compared;

  Part(
      String writeId,
      int partition,
      List<DataFile> files,
      long[] valueCounts,
      @Nullable Compared compared) {
    this.writeId = writeId;
    this.partition = partition;
    this.files = files.toArray(DataFile[]::new);
    this.valueCounts = valueCounts;
    this.compared = compared;
  }

  public int partition() {
    return partition;
  }

  /** The rows written and the keys deleted. In an incremental rebuild, those that differ. */
  public long rows() {
    return files().stream().mapToLong(DataFile::rows).sum();
  }

  public long bytes() {
    return files().stream().mapToLong(DataFile::size).sum();
  }

  /** Where its files are if they are the given write's, so that no other write's is deleted. */
  Stream<String> paths(String owner) {
    return files().stream().map(file -> Names.inWrite(owner, file.name()));
  }

  /** How many of its rows are not null in one of the schema's columns. */
  long valueCount(int column) {
    return valueCounts[column];
  }

  Compared compared() {
    if (compared == null) {
      throw invalid("a part is of the write %s, which compared no rows", writeId);
    }
    return compared;
  }

  Part whole() {
    return compared().whole();
  }

  List<DataFile> files() {
    return List.of(files);
  }
}
