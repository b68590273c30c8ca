package cistern.read;

import org.jspecify.annotations.Nullable;

/** A file's root, a leaf, a block or a span of blocks: what one request reads. */
abstract class Piece<T> {
  /** Stands for a number that a kind of piece does not need. */
  static final int NONE = -1;

  private final OpenFile file;
  private final int first;
  private final int second;

  /** The two numbers tell it from the file's other pieces of the same class. */
  Piece(OpenFile file, int first, int second) {
    this.file = file;
    this.first = first;
    this.second = second;
  }

  /** Null unless it is in memory, and has been checked. */
  abstract @Nullable T kept();

  /** Reads and checks it on this thread, and keeps it if there is room. */
  abstract T read();

  final T keptOrRead() {
    T kept = kept();
    return kept != null ? kept : read();
  }

  @Override
  public final boolean equals(Object other) {
    return other instanceof Piece<?> piece
        && file == piece.file
        && getClass() == piece.getClass()
        && first == piece.first
        && second == piece.second;
  }

  @Override
  public final int hashCode() {
    return file.hashCode() + 65_599 * first + second;
  }
}
