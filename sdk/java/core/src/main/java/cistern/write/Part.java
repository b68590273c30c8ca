package cistern.write;

import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/** What one attempt wrote for one partition: its files' entries, and none of their rows. */
public final class Part implements Serializable {
  private static final long serialVersionUID = 1;

  final String writeId;
  private final int partition;
  private final DataFile[] files;

  Part(String writeId, int partition, List<DataFile> files) {
    this.writeId = writeId;
    this.partition = partition;
    this.files = files.toArray(DataFile[]::new);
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

  List<DataFile> files() {
    return List.of(files);
  }
}
