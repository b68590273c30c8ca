package cistern.write;

import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/** What one attempt wrote for one partition: its files' entries, and none of their rows. */
public final class Part implements Serializable {
  private static final long serialVersionUID = 2;

  final String writeId;
  private final int partition;
  private final DataFile[] files;
  private final long[] valueCounts;

  Part(String writeId, int partition, List<DataFile> files, long[] valueCounts) {
    this.writeId = writeId;
    this.partition = partition;
    this.files = files.toArray(DataFile[]::new);
    this.valueCounts = valueCounts;
  }

  public int partition() {
    return partition;
  }

  /** The rows written, or the keys deleted. */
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

  List<DataFile> files() {
    return List.of(files);
  }
}
